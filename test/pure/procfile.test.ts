/** Every runner signals the process that it started, so that process must be the worker itself. */
import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { parse } from 'yaml';

const RUNNERS: Record<string, (line: string) => [string, string[]]> = {
  'sh, as foreman does': (line) => ['sh', ['-c', line]],
  'Bash, as Heroku does': (line) => ['bash', ['-c', line]],
  // Bash expands the line, and a program that is no shell runs the words.
  'no shell, as Dokku does': (line) => ['bash', ['-c', `exec env ${line}`]],
};

test.for(Object.entries(RUNNERS))('a Procfile run with %s becomes the worker', async ([, commandFor], t) => {
  const cwd = await mkdtemp(join(tmpdir(), 'order-timeout-procfile-'));
  t.onTestFinished(() => rm(cwd, { recursive: true }));
  await mkdir(join(cwd, 'node_modules/.bin'), { recursive: true });
  await writeFile(join(cwd, 'node_modules/.bin/order-timeout'), '#!/bin/sh\necho $$ "$@"', { mode: 0o755 });

  for (const file of ['Procfile', 'examples/paas/Procfile']) {
    // Railway reads it as YAML.
    const { web, worker, ...others } = parse(await readFile(new URL(`../../${file}`, import.meta.url), 'utf8'));
    const running = promisify(execFile)(...commandFor(web ?? worker), { cwd });

    expect((await running).stdout).toBe(`${running.child.pid} worker\n`);
    expect(others).toEqual({});
  }
});
