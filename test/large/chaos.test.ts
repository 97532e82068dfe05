import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { describe, type TestContext, test } from 'vitest';
import { commandLine } from '../../scripts/worker-process.ts';

async function chaos(t: TestContext, ...args: string[]) {
  // A failed seed leaves its log in the working directory.
  const cwd = await mkdtemp(join(tmpdir(), 'order-timeout-test-'));
  t.onTestFinished(() => rm(cwd, { recursive: true }));
  const argv = [...commandLine(resolve('scripts/chaos/main.ts')), '--seconds', '25', ...args];
  const run = promisify(execFile)(process.execPath, argv, { cwd, signal: t.signal });
  const { code = 0, stdout, stderr } = await run.catch((error) => error);
  return { code, output: stdout + stderr };
}

describe.concurrent('the chaos run', { timeout: 360_000 }, () => {
  test('finds the books exact after every kind of fault', async (t) => {
    const { code, output } = await chaos(t);
    t.expect(output).toContain('seed 1: passed');
    t.expect(code).toBe(0);
  });

  test('catches a worker that does not check again under the lock', async (t) => {
    const { code, output } = await chaos(t, '--sabotage', 'recheck');
    t.expect(output).toContain('✗ a paid order was cancelled');
    t.expect(code).toBe(1);
  });

  test('catches a worker whose scan does not reach back', async (t) => {
    const { code, output } = await chaos(t, '--sabotage', 'reach-back');
    t.expect(output).toContain('✗ an order was forgotten');
    t.expect(code).toBe(1);
  });
});
