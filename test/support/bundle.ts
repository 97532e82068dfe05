/** The command as a bundle, which starts in half the time. The main tests start it hundreds of times. */
import { cp, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { build, type Plugin } from 'esbuild';
import { ROOT } from '../../scripts/build-copy.ts';

/** knex's other drivers, which are not installed. */
const ABSENT = ['better-sqlite3', 'mariadb', 'mysql', 'oracledb', 'pg', 'pg-query-stream', 'sqlite3', 'tedious'];
/** These look for files beside their own. */
const UNMOVABLE = ['@bull-board/*', 'pino', 'pino-pretty'];

/** Bundled, a CommonJS package that is loaded with `import()` would lose its named exports. */
const leaveLazyPackages: Plugin = {
  name: 'leave lazy packages',
  setup: (bundler) =>
    bundler.onResolve({ filter: /^[^./]/ }, ({ kind }) => (kind === 'dynamic-import' ? { external: true } : undefined)),
};

/** Builds into `dir`, and returns the path of the command. */
export async function bundleCommand(dir: string): Promise<string> {
  await build({
    entryPoints: [join(ROOT, 'src/app/cli/main.ts')],
    outdir: dir,
    bundle: true,
    splitting: true,
    platform: 'node',
    format: 'esm',
    minifyWhitespace: true,
    external: [...ABSENT, ...UNMOVABLE],
    plugins: [leaveLazyPackages],
    // The CommonJS packages in it need a require.
    banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
  });
  await cp(join(ROOT, 'src/app/console/assets'), join(dir, 'assets'), { recursive: true });
  await cp(join(ROOT, 'package.json'), join(dir, 'package.json'));
  await symlink(join(ROOT, 'node_modules'), join(dir, 'node_modules'));
  return join(dir, 'main.js');
}
