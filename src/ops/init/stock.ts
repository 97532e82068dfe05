/** The order's lines, and the table that their stock came from. */
import { type Field, fieldLike, isNumber, type Listing, notDeleted, primaryKey, sqlName } from './catalog.ts';
import { guess, type Line } from './draft.ts';

const AMOUNT = [/(^|_)(quantity|qty)$/, /^((goods|product|cart|buy|item|sku|total)_)?(num|nums|number|count)$/];
/** From the finest to the coarsest, since a shop with variants keeps its stock there. */
const TARGETS = [/(^|_)sku_id$/, /(^|_)(variant|variation|spec)_id$/, /^product_id$/, /^goods_id$/, /^item_id$/];
const RESERVED = /^(lock|locked|frozen|freeze|reserved)_(stock|quantity|qty)$|^(stock_)?(reserved|locked)$/;
const STOCK = [
  /^stock$/,
  /^(stock|inventory)_(num|count|quantity|qty)$|^(goods_)?(inventory|stock|number)$|^(quantity|qty|store_count)$/,
];
const NOT_STOCK = /order|cart|log|record|history|refund|comment|seckill|bargain|flash|promotion|activity/;

export function restoreLines(catalog: Listing[], orders: Listing): Line[] {
  const tables = catalog
    .filter(
      (table) =>
        table !== orders && /order/.test(table.plain) && !/refund|return|log|after_sale|ship/.test(table.plain),
    )
    .toSorted((a, b) => Number(belongsTo(b, orders)) - Number(belongsTo(a, orders)) || a.name.length - b.name.length);
  for (const lines of tables) {
    const order = fieldLike(lines.fields, /^oid$/, /^orders?_id$/, /_order_id$/);
    const amount = fieldLike(lines.fields.filter(isNumber), ...AMOUNT);
    // A text column that faces an integer key holds the order's number, not its id.
    const id = primaryKey(orders);
    if (!order || !amount || (id && isNumber(id) !== isNumber(order))) continue;
    for (const target of TARGETS.flatMap((pattern) => fieldLike(lines.fields, pattern) ?? [])) {
      const stock = stockFor(catalog, target);
      if (!stock) continue;
      const orderId = order.name === 'order_id' ? 'order_id' : `${sqlName(order)} AS order_id`;
      const where = [`${sqlName(order)} IN (:ids)`, ...notDeleted(lines.fields)].join(' AND ');
      const from = `SELECT ${orderId}, ${sqlName(target)} AS target, ${sqlName(amount)} AS amount FROM ${sqlName(lines)} WHERE ${where}`;
      return [guess('from', from, 'what each order holds.'), ...stock];
    }
  }
  return [];
}

function belongsTo(lines: Listing, orders: Listing): boolean {
  return lines.plain.startsWith(orders.plain.replace(/s$/, ''));
}

function stockFor(catalog: Listing[], target: Field): Line[] | undefined {
  const thing = target.plain.split('_').at(-2) ?? '';
  const named = new RegExp(`(^|_)${thing}s?(_(stocks?|inventory|info))?$`);
  const candidates = catalog.filter(({ plain }) => named.test(plain) && !NOT_STOCK.test(plain));
  for (const table of candidates.toSorted((a, b) => a.name.length - b.name.length)) {
    const numbers = table.fields.filter(isNumber);
    const key = fieldLike(table.fields, new RegExp(`^${thing}_id$`)) ?? primaryKey(table);
    const reserved = fieldLike(numbers, RESERVED);
    const field = reserved ?? fieldLike(numbers, ...STOCK);
    if (!key || !field) continue;
    const others = catalog.filter(
      (other) => other !== table && !NOT_STOCK.test(other.plain) && fieldLike(other.fields, /^stock$/),
    );
    const also =
      others.length > 0 ? [`These have stock too, and may need a step each: ${others.map(sqlName).join(', ')}`] : [];
    return [
      guess('table', table.name, `where ${target.name} leads.`, ...also),
      { key: 'key', value: key.name, mark: 'note', notes: [] },
      guess(
        'set',
        `${sqlName(field)} = ${sqlName(field)} ${reserved ? '-' : '+'} :amount`,
        'undoes what checkout did. If the shop takes stock only on payment, remove this step.',
      ),
    ];
  }
  return undefined;
}
