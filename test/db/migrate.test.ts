import { readdirSync } from 'node:fs';
import { parse } from 'node:path';
import { expect, test } from 'vitest';
import { WorkerProcess } from '../../scripts/worker-process.ts';
import { migrationScript } from '../../src/db/journal/migrate.ts';
import { linesOf } from '../support/outages.ts';
import { COMMAND } from '../support/sandbox.ts';
import { startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const WAITING = 'Waiting for table metadata lock';

const MIGRATIONS = readdirSync(new URL('../../migrations', import.meta.url)).map((file) => ({
  name: parse(file).name,
}));

const history = (shop) => shop.query('SELECT name FROM order_timeout_migrations');
const inState = (shop, state) =>
  shop.value('SELECT COUNT(*) FROM information_schema.processlist WHERE db = ? AND state = ?', [shop.database, state]);

/** Stops any migrator at the statement for `order_timeout_pauses`, until the returned function is called. */
async function blockHalfway(shop) {
  await shop.query(/CREATE TABLE IF NOT EXISTS order_timeout_pauses.*?;$/ms.exec(migrationScript())[0]);
  // On MySQL, only an exclusive lock holds that statement up. The ALTER asks for one, behind an open transaction.
  const release = await shop.hold('SELECT * FROM order_timeout_pauses');
  const altered = shop.query("ALTER TABLE order_timeout_pauses COMMENT 'held'");
  await until('the ALTER to wait', () => inState(shop, WAITING));
  return () => Promise.all([release(), altered]);
}

const isHalfway = async (shop) => (await inState(shop, WAITING)) === 2;

async function launch(t, shop) {
  const worker = new WorkerProcess(await shop.writeConfig(), { cwd: shop.dir, entry: COMMAND });
  t.onTestFinished(() => worker.stop('SIGKILL'));
  return worker;
}

test('three workers that start together migrate once, and one of them runs the triggers', async (t) => {
  const shop = await startShop(t);
  const unblock = await blockHalfway(shop);
  const workers = [await launch(t, shop), await launch(t, shop), await launch(t, shop)];
  await until('two to wait for the third', async () => (await inState(shop, 'User lock')) === 2);
  await until('the third to be halfway', () => isHalfway(shop));

  await unblock();

  await Promise.all(workers.map(({ ready }) => ready));
  expect(await history(shop)).toEqual(MIGRATIONS);
  expect(workers.flatMap((worker) => linesOf(worker, 'this worker runs the triggers'))).toHaveLength(1);
  await shop.cancelled(await shop.addOrder());
});

test('a migration that is killed halfway runs again', async (t) => {
  const shop = await startShop(t);
  const unblock = await blockHalfway(shop);
  const killed = await launch(t, shop);
  await until('the migration to be halfway', () => isHalfway(shop));
  await killed.stop('SIGKILL');
  await unblock();
  expect(await history(shop)).toEqual([]);
  expect(await shop.value('SELECT is_locked FROM order_timeout_migrations_lock')).toBe(1);

  await shop.worker();

  expect(await history(shop)).toEqual(MIGRATIONS);
  await shop.cancelled(await shop.addOrder());
});

test('the script for a DBA can be run twice, and leaves nothing to migrate', async (t) => {
  const shop = await startShop(t);

  await shop.query(migrationScript());
  await shop.query(migrationScript());

  await shop.spawn({}, { args: ['--no-migrate'] });
  await shop.cancelled(await shop.addOrder());
  expect(await history(shop)).toEqual(MIGRATIONS);
});
