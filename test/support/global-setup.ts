import type { TestProject } from 'vitest/node';
import { buildCopy } from '../../scripts/build-copy.ts';
import { startMysql } from '../../scripts/servers/mysql.ts';
import type { Flavor } from '../../scripts/servers/mysql-flavors.ts';
import { startRedis } from '../../scripts/servers/redis.ts';
import { Scratch } from '../../scripts/servers/scratch.ts';
import { bundleCommand } from './bundle.ts';
import { prepareOwnTables } from './own-tables.ts';

declare module 'vitest' {
  interface ProvidedContext {
    /** The built command, which starts sooner than the source. */
    command: string;
    flavor: Flavor;
    mysqlUrl: string;
    redisPort: number;
  }
}

/** Makes the one build, MySQL and Redis that all test files share. */
export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const build = new Scratch('build');
  // The other projects run the command as it is shipped.
  const buildCommand = project.name === 'main' ? bundleCommand : buildCopy;
  // Thousands of TLS handshakes would take a tenth of the run. The servers that tests start themselves offer it.
  const [command, mysql, redis] = await Promise.all([
    buildCommand(build.dir),
    startMysql({ tls: false }),
    startRedis(),
  ]);
  await prepareOwnTables(mysql.url());
  console.log(`Testing on ${mysql.flavor} ${mysql.version} and redis ${redis.version}`);

  project.provide('command', command);
  project.provide('flavor', mysql.flavor);
  project.provide('mysqlUrl', mysql.url());
  project.provide('redisPort', redis.port);

  return async () => {
    await Promise.all([mysql.remove(), redis.remove(), build.remove()]);
  };
}
