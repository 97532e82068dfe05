/** The checks of a start. */
import type { Knex } from 'knex';
import type { Shop } from '../cancel/shop.ts';
import type { Config } from '../config/config.ts';
import { MAPPING, requirePassing, SERVER } from './checks/start.ts';

/** Mappings that share a pool share one check of the server, unless it fails. */
const checked = new WeakMap<object, Promise<void>>();

export async function verifyShop(db: Knex, config: Config, shop: Shop): Promise<void> {
  const subject = { config, journal: { db, name: config.name }, shop };
  const { pool } = db.client;
  if (!checked.has(pool)) checked.set(pool, requirePassing([SERVER], subject));
  await checked.get(pool)?.catch((error: unknown) => {
    checked.delete(pool);
    throw error;
  });
  await requirePassing(MAPPING, subject);
}
