/** The order's lines, and the table that their stock came from. */

import { guess, type Setting } from './draft.ts';
import {
  type Field,
  fieldLike,
  isNumber,
  notDeleted,
  orderNumber,
  primaryKey,
  raiseVersion,
  type ShopTable,
  sqlName,
} from './fields.ts';

const AMOUNT = [/(^|_)(quantity|qty)$/, /^((goods|prod|product|cart|buy|item|sku|total)_)?(num|nums|number|count)$/];
/** From the finest to the coarsest, since a shop with variants keeps its stock there. */
const TARGETS = [/(^|_)sku_id$/, /(^|_)(variant|variation|spec)_id$/, /^product_id$/, /^goods_id$/, /^item_id$/];
const RESERVED = /^(lock|locked|frozen|freeze|reserved)_(stock|quantity|qty)$|^(stock_)?(reserved|locked)$/;
const STOCK = [
  /^stocks?$/,
  /^(stock|inventory)_(num|count|quantity|qty)$|^(goods_)?(inventory|stock|number)$|^(quantity|qty|store_count)$/,
];
const OTHER_STOCK = /^(total_)?stocks?$|^goods_number$|^stock_(on_hand|allocated)$/;
const NOT_STOCK = /order|cart|log|record|history|refund|comment|seckill|bargain|flash|promotion|activity/;

export function restoreSettings(catalog: ShopTable[], orders: ShopTable): Setting[] {
  const tables = catalog
    .filter(
      (table) =>
        table !== orders && /order/.test(table.plain) && !/refund|return|log|after_sale|ship/.test(table.plain),
    )
    .toSorted((a, b) => Number(belongsTo(b, orders)) - Number(belongsTo(a, orders)) || a.name.length - b.name.length);
  for (const lines of tables) {
    const amount = fieldLike(lines.fields.filter(isNumber), ...AMOUNT);
    const link = linkOf(lines, orders);
    if (!link || !amount) continue;
    for (const target of TARGETS.flatMap((pattern) => fieldLike(lines.fields, pattern) ?? [])) {
      const stock = stockFor(catalog, target);
      if (!stock) continue;
      const [targetName, amountName] = [target, amount].map((field) => link.prefix + sqlName(field));
      const tests = [`${link.id} IN (:ids)`, ...notDeleted(lines.fields).map((test) => link.prefix + test)];
      const orderId = link.id === 'order_id' ? link.id : `${link.id} AS order_id`;
      const from = `SELECT ${orderId}, ${targetName} AS target, ${amountName} AS amount FROM ${link.from} WHERE ${tests.join(' AND ')}`;
      return [guess('from', from, 'what each order holds.'), ...stock];
    }
  }
  return [];
}

/** The other tables that seem to hold stock, such as a product's total beside its SKUs'. */
export function otherStock(catalog: ShopTable[], restore: Setting[]): string[] {
  const own = restore.find(({ key }) => key === 'table')?.value;
  return catalog
    .filter(({ name, plain }) => name !== own && !NOT_STOCK.test(plain))
    .flatMap((table) => {
      const field = fieldLike(table.fields.filter(isNumber), OTHER_STOCK);
      return field ? `${table.name}.${field.name}` : [];
    });
}

/** How a line names its order: by its id, or else by its number. */
function linkOf(lines: ShopTable, orders: ShopTable): { id: string; from: string; prefix: string } | undefined {
  const [id, number] = [primaryKey(orders), orderNumber(orders)];
  const own = fieldLike(lines.fields, /^oid$/, /^orders?_id$/, /_order_id$/);
  if (own && (!id || isNumber(id) === isNumber(own))) return { id: sqlName(own), from: sqlName(lines), prefix: '' };
  const quoted = lines.fields.find(({ plain }) => plain.startsWith('order_') && plain === number?.plain);
  if (!id || !number || !quoted) return undefined;
  const from = `${sqlName(orders)} o JOIN ${sqlName(lines)} l ON l.${sqlName(quoted)} = o.${sqlName(number)}`;
  return { id: `o.${sqlName(id)}`, from, prefix: 'l.' };
}

function belongsTo(lines: ShopTable, orders: ShopTable): boolean {
  return lines.plain.startsWith(orders.plain.replace(/s$/, ''));
}

function stockFor(catalog: ShopTable[], target: Field): Setting[] | undefined {
  const thing = target.plain.split('_').at(-2) ?? '';
  const named = new RegExp(`(^|_)${thing}s?(_(stocks?|inventory|info))?$`);
  const candidates = catalog.filter(({ plain }) => named.test(plain) && !NOT_STOCK.test(plain));
  for (const table of candidates.toSorted((a, b) => a.name.length - b.name.length)) {
    const numbers = table.fields.filter(isNumber);
    const key = fieldLike(table.fields, new RegExp(`^${thing}_id$`)) ?? primaryKey(table);
    const reserved = fieldLike(numbers, RESERVED);
    const field = reserved ?? fieldLike(numbers, ...STOCK);
    if (!key || !field) continue;
    const giveBack = `${sqlName(field)} = ${sqlName(field)} ${reserved ? '-' : '+'} :amount`;
    return [
      guess('table', table.name, `the table that ${target.name} refers to.`),
      { key: 'key', value: key.name, mark: 'note', notes: [] },
      {
        key: 'set',
        value: [giveBack, ...raiseVersion(table.fields)].join(', '),
        mark: 'confirm',
        notes: [
          "only the shop's code can tell when it takes stock. If that is when an order is placed, delete the first word below.",
          'If it is on payment, remove this whole step: it would make stock from nothing.',
        ],
      },
    ];
  }
  return undefined;
}
