import { defineConfig } from 'vitest/config';
import { LeftOutReporter } from './test/support/left-out-reporter.ts';

const withServers = { globalSetup: 'test/support/global-setup.ts', testTimeout: 180_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    // Most tests wait for a server, so more run side by side than there are cores.
    maxWorkers: 6,
    reporters: ['default', new LeftOutReporter()],
    // Loading the dependencies anew for each file would take a fifth of the run.
    projects: [
      { test: { name: 'pure', isolate: false, include: ['test/pure/**/*.test.ts'], testTimeout: 60_000 } },
      {
        test: {
          name: 'main',
          isolate: false,
          include: ['test/**/*.test.ts'],
          exclude: ['test/{pure,large,java,makers}/**'],
          ...withServers,
        },
      },
      { test: { name: 'makers', include: ['test/makers/**/*.test.ts'], testTimeout: 600_000 } },
      { test: { name: 'large', include: ['test/large/**/*.test.ts'], ...withServers } },
      {
        test: {
          name: 'java',
          include: ['test/java/**/*.test.ts'],
          ...withServers,
          globalSetup: 'test/java/global-setup.ts',
        },
      },
    ],
  },
});
