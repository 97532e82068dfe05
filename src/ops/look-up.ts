/** Finds the order that a person means, by its id or by the number that a buyer quotes. */

import type { Config } from '../config/config.ts';
import { nameDatabase } from '../db/first-contact.ts';
import { entriesOfOrders } from '../db/journal/entries.ts';
import { select } from '../db/query.ts';
import { locateKey } from '../db/shop/locate.ts';
import { groupBy } from '../lib/lists.ts';
import { identifier } from '../lib/sql/literals.ts';
import { shellWord } from '../lib/wording.ts';
import { unlessUnreadable } from './adoption.ts';
import { type OrdersContext, UsageError } from './context.ts';
import { spellingsOf } from './spellings.ts';

/** `id:1042` is the order with that id, even if another order has the number 1042. */
export const ID_PREFIX = 'id:';
const MAX_MATCHES = 10;

/** The ids of the orders that fit, in the shop or in the journal. If none does, the text itself, if it could be an id. */
export async function idsMeant(context: OrdersContext, text: string): Promise<string[]> {
  const { journal, orders } = context;
  const byIdAlone = text.startsWith(ID_PREFIX);
  const rounds = byIdAlone ? [[text], [text.slice(ID_PREFIX.length)]] : spellingsOf(text);
  const asIds = (spellings: string[]): string[] => spellings.flatMap((spelling) => orders.parseId(spelling) ?? []);
  for (const spellings of rounds) {
    const numbered = byIdAlone ? [] : await idsNumbered(context, spellings);
    const inShop = [...(await orders.read(journal.db, asIds(spellings))).keys()];
    // An order that the shop has purged must not pass for one that is spelled much like it.
    const inJournal = await entriesOfOrders(journal, asIds(spellings)).catch(unlessUnreadable);
    const ids = new Set([...numbered, ...inShop, ...(inJournal?.keys() ?? [])]);
    if (ids.size > 0) return [...ids];
  }
  return asIds(rounds.flat().slice(byIdAlone ? 1 : 0)).slice(0, 1);
}

/** Refuses a text that fits several orders. `undefined` if it could name none. */
export async function idMeant(context: OrdersContext, text: string): Promise<string | undefined> {
  const ids = await idsMeant(context, text);
  if (ids.length <= 1) return ids[0];
  const choices = ids.map((id) => shellWord(ID_PREFIX + id)).join(' or ');
  throw new UsageError(`${text} fits several orders. Name one by its id: ${choices}.`);
}

export async function idsNumbered({ journal, orders }: OrdersContext, numbers: string[]): Promise<string[]> {
  const { keyed, mapping } = orders;
  if (!mapping.number || numbers.length === 0) return [];
  const { name, type } = locateKey(keyed.table, mapping.number, 'orders.number');
  const rows = await select<{ id: unknown }>(
    journal.db,
    `SELECT ${keyed.key} AS id FROM ${identifier(mapping.table)}
     WHERE ${identifier(name)} IN (${type.list(numbers)})${orders.sharing.scope} LIMIT ${MAX_MATCHES * numbers.length}`,
  );
  return rows.map(({ id }) => keyed.type.read(id));
}

export async function requireId(context: OrdersContext, text: string): Promise<string> {
  const id = await idMeant(context, text);
  if (id === undefined) throw new UsageError({ code: 'no order by this name', text });
  return id;
}

/** Why a mapping may answer for an order. Of mappings that share a table, the one with the strongest claim does. */
const CLAIMS = { none: 0, row: 1, entry: 2, unpaid: 3 };

export async function claimTo(context: OrdersContext, text: string): Promise<number> {
  const ids = await idsMeant(context, text);
  const rows = [...(await context.orders.read(context.journal.db, ids)).values()];
  if (rows.some(({ unpaid }) => unpaid)) return CLAIMS.unpaid;
  return (await entriesOfOrders(context.journal, ids)).size > 0 ? CLAIMS.entry : rows[0] ? CLAIMS.row : CLAIMS.none;
}

/** The mappings that answer for an order: one for each table that has it. A claim is `undefined` if it could not be asked. */
export function answering<One extends { config: Config; claim?: number }>(all: One[]): One[] {
  const byTable = groupBy(all, ({ config }) => `${nameDatabase(config.database)} ${config.orders.table}`);
  const strongest = [...byTable.values()].map((own) =>
    own.reduce((best, one) => ((one.claim ?? 0) > (best.claim ?? 0) ? one : best)),
  );
  return all.filter((one) => one.claim === undefined || (one.claim > CLAIMS.none && strongest.includes(one)));
}
