import { defineConfig } from 'vitest/config';
import { LeftOutReporter } from './test/support/left-out-reporter.ts';

const timeouts = { testTimeout: 60_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.ts',
    maxWorkers: 3,
    reporters: ['default', new LeftOutReporter()],
    projects: [
      // Loading the dependencies anew for each file would take a fifth of the run.
      {
        test: { name: 'main', isolate: false, include: ['test/**/*.test.ts'], exclude: ['test/large/**'], ...timeouts },
      },
      { test: { name: 'large', include: ['test/large/**/*.test.ts'], ...timeouts } },
    ],
  },
});
