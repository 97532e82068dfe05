import type { TestProject } from 'vitest/node';
import { startMysql } from '../../scripts/servers/mysql.ts';
import type { Flavor } from '../../scripts/servers/mysql-flavors.ts';
import { startRedis } from '../../scripts/servers/redis.ts';

declare module 'vitest' {
  interface ProvidedContext {
    flavor: Flavor;
    mysqlUrl: string;
    redisPort: number;
  }
}

/** Starts the one MySQL and the one Redis that all test files share. */
export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const mysql = await startMysql();
  const redis = await startRedis();
  console.log(`Testing on ${mysql.flavor} ${mysql.version} and redis ${redis.version}`);

  project.provide('flavor', mysql.flavor);
  project.provide('mysqlUrl', mysql.url());
  project.provide('redisPort', redis.port);

  return async () => {
    await Promise.all([mysql.remove(), redis.remove()]);
  };
}
