/**
 * Builds dist/. npm runs this as `prepare`: after an install in the checkout, before packing, and for a git URL.
 * It is plain JavaScript, since a production install runs it too and has no compiler.
 */
import { execSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';

const COMMAND = 'dist/src/app/cli/main.js';
const { npm_command: npmCommand = '', npm_config_global: isGlobal } = process.env;
// Not typescript itself, which a dependency's optional peer keeps in a production install.
const hasCompiler = existsSync('node_modules/tsx');

if (npmCommand === 'exec' && existsSync(COMMAND)) {
  // npx prepares the checkout at every call, and a worker may be running from this build.
} else if (hasCompiler) {
  build();
  linkCommand();
} else if (['ci', 'install'].includes(npmCommand) && !isGlobal) {
  if (!existsSync(COMMAND)) console.warn('order-timeout was not built. To build it: npm ci --include=dev');
  linkCommand();
} else {
  console.error(
    'order-timeout cannot be built without its development dependencies. In a clone, run `npm ci --include=dev`. ' +
      'For a global install, then run `npm pack` and install that tarball.',
  );
  process.exitCode = 1;
}

function build() {
  // Whatever is left of a deleted source file would be packed.
  rmSync('dist', { recursive: true, force: true });
  for (const step of ['tsc -p tsconfig.build.json', 'tsx scripts/schema.ts', 'tsx scripts/assets.ts']) {
    execSync(step, { stdio: 'inherit' });
  }
  chmodSync(COMMAND, 0o755);
}

/** Puts the command where a shop's install has it, so that one Procfile serves both. */
function linkCommand() {
  if (process.platform === 'win32') return;
  mkdirSync('node_modules/.bin', { recursive: true });
  rmSync('node_modules/.bin/order-timeout', { force: true });
  symlinkSync(`../../${COMMAND}`, 'node_modules/.bin/order-timeout');
}
