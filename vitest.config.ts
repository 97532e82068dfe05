import { defineConfig } from 'vitest/config';
import { LeftOutReporter } from './test/support/left-out-reporter.ts';

const timeouts = { testTimeout: 60_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.ts',
    maxWorkers: 3,
    reporters: ['default', new LeftOutReporter()],
    projects: [
      { test: { name: 'main', include: ['test/**/*.test.ts'], exclude: ['test/large/**'], ...timeouts } },
      { test: { name: 'large', include: ['test/large/**/*.test.ts'], ...timeouts } },
    ],
  },
});
