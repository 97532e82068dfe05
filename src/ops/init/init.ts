/** Reads a shop's database and writes a first configuration. */
import { writeFile } from 'node:fs/promises';
import type { Knex } from 'knex';
import type { DatabaseAddress } from '../../config/config.ts';
import { connectDatabase } from '../../db/connect.ts';
import { compositeKeyAdvice } from '../../db/shop/locate.ts';
import { sampleOf } from '../../db/shop/sample.ts';
import { messageOf, propertyOf } from '../../lib/errors.ts';
import { MINUTE } from '../../lib/time/units.ts';
import { FILL_IN } from '../checks/fragments.ts';
import { UsageError } from '../context.ts';
import { type Draft, fillIn, guess, render, type Setting } from './draft.ts';
import { orderNumber, primaryKey, readCatalog, type ShopTable } from './fields.ts';
import { statusFields, statusSettings } from './status.ts';
import { otherStock, restoreSettings } from './stock.ts';
import { timeFields, timeSettings } from './time.ts';

/** `guessed` holds values by key. `open` names the keys that a person must fill in, and `toConfirm` the guesses that wait for a yes. */
export type Written = {
  file: string;
  guessed: Record<string, string>;
  open: string[];
  toConfirm: Record<string, string>;
  notFound: string[];
};

const MAX_NAMED = 20;

export async function init(address: DatabaseAddress, file: string, table?: string, name?: string): Promise<Written> {
  const db = await connectDatabase(address, { connections: 1, silenceMs: 5 * MINUTE });
  const draft = await draftFor(db, address.database, table).finally(() => db.destroy());
  await writeFile(file, render(draft, name), { flag: 'wx' }).catch((error: unknown) => {
    if (propertyOf(error, 'code') !== 'EEXIST') throw new UsageError(`Cannot write ${file}: ${messageOf(error)}`);
    throw new UsageError(`${file} exists, and is left as it is. Name another file with --config.`);
  });
  const settings = [
    ...draft.orders.map((one) => ({ ...one, key: `orders.${one.key}` })),
    ...draft.restore.map((one) => ({ ...one, key: `steps[0].restore.${one.key}` })),
  ];
  const marked = (wanted: Setting['mark']): Record<string, string> =>
    Object.fromEntries(settings.filter(({ mark }) => mark === wanted).map(({ key, value = '' }) => [key, value]));
  return {
    file,
    guessed: marked('guess'),
    open: Object.keys(marked('open')),
    toConfirm: marked('confirm'),
    notFound: [
      draft.restore.length === 0 &&
        'Stock. No order lines with a stock table were found, so no stock will be given back.',
      draft.otherStock.length > 0 &&
        `Whether orders take from ${draft.otherStock.join(', ')}. Nothing is given back there without a step.`,
      !draft.orders.some(({ key, value }) => key === 'paid' && value) &&
        'Which orders are paid. Without orders.paid, a late payment raises no alert.',
      'Coupons, points and caches. These are never guessed, and each needs a step.',
    ].filter((line) => line !== false),
  };
}

async function draftFor(db: Knex, database: string, chosen?: string): Promise<Draft> {
  const catalog = (await readCatalog(db)).filter(({ name }) => !name.startsWith('order_timeout_'));
  const likely = catalog.filter((table) => likelihood(table) > 0).toSorted((a, b) => likelihood(b) - likelihood(a));
  const orders =
    chosen === undefined ? likely[0] : catalog.find(({ name }) => [name, `${database}.${name}`].includes(chosen));
  if (!orders) {
    const problem = chosen === undefined ? 'No table looks like one of orders' : `There is no table "${chosen}"`;
    const advice =
      catalog.length === 0
        ? 'This user sees no table there: check the URL and the grants.'
        : `Name it with --table. This user sees ${namesOf([...new Set([...likely, ...catalog])])}.`;
    throw new UsageError(`${problem} in ${database}. ${advice}`);
  }

  const { fields } = orders;
  const id = primaryKey(orders);
  const sampled = [...Object.values(statusFields(fields)), ...Object.values(timeFields(fields))].filter(Boolean);
  const sample = id && sampled.length > 0 ? await sampleOf(db, orders.name, id.name, [...new Set(sampled)]) : [];
  const number = orderNumber(orders);
  const restore = restoreSettings(catalog, orders);
  const others = likely.filter((table) => table !== orders);
  const hint = others.length > 0 ? [`For another, run init again with --table: ${namesOf(others)}`] : [];
  const table: Setting =
    chosen === undefined
      ? guess('table', orders.name, 'the table of orders.', ...hint)
      : { key: 'table', value: orders.name, mark: 'note', notes: [] };
  const keyParts = fields.filter(({ primary }) => primary).map(({ name }) => name);
  const advice = keyParts[1] ? compositeKeyAdvice(orders.name, keyParts) : ['a unique, indexed column.'];
  const key = id
    ? guess('id', id.name, "the primary key. The shop's Redis keys must end in this value.")
    : fillIn('id', FILL_IN, ...advice);
  return {
    orders: [
      table,
      key,
      ...(number ? [guess('number', number.name, 'what buyers and staff quote.')] : []),
      ...statusSettings(fields, sample),
      ...timeSettings(fields, sample),
    ],
    restore,
    otherStock: otherStock(catalog, restore),
  };
}

/** Zero for a table that does not hold orders. Of `trade_order` and `pay_order`, the second is another kind. */
function likelihood({ plain, fields }: ShopTable): number {
  if (!/(^|_)(orders?|trades?|bookings?|purchases?)(_(info|main|master|header))?$/.test(plain)) return 0;
  const { deadline, created } = timeFields(fields);
  const signs = [
    !/pay|refund|return|recharge|work|sub|delivery|integral|other|purchase/.test(plain),
    /order/.test(plain),
    statusFields(fields).status,
    deadline ?? created,
  ];
  return signs.filter(Boolean).length + 1 / plain.length;
}

function namesOf(tables: ShopTable[]): string {
  const names = tables.slice(0, MAX_NAMED).map(({ name }) => name);
  return [...names, ...(tables.length > MAX_NAMED ? ['…'] : [])].join(', ');
}
