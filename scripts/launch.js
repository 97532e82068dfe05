// Runs `node <arguments>` after installing the packages, if they are missing. It must need none of them itself.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';

async function run(command, args) {
  const child = spawn(command, args, { stdio: 'inherit' });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
  const [code, signal] = await once(child, 'exit');
  if (code !== 0) process.exit(code ?? 128 + constants.signals[signal]);
}

// npm writes the first file last, so an interrupted install counts as missing. So does one without dev packages.
if (!existsSync('node_modules/.package-lock.json') || !existsSync('node_modules/tsx')) {
  console.error('Installing the npm packages (first run only)');
  await run('npm', ['ci', '--include=dev', '--no-audit', '--no-fund']);
}

// Interrupted tools, Vitest among them, leave their temporary files behind.
const temp = mkdtempSync(join(tmpdir(), 'order-timeout-'));
process.env.TMPDIR = temp;
process.on('exit', () => rmSync(temp, { recursive: true, force: true, maxRetries: 5 }));

await run(process.execPath, process.argv.slice(2));
