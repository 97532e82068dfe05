/** The file that `init` writes. The database's own text only gets in as a one-line comment or a quoted value. */
import { stringify } from 'yaml';
import { CONFIRM } from '../checks/fragments.ts';

/** One key of the file, under its `notes`. Without `value`, it is written as a comment with `example`. */
export type Setting = { key: string; value?: string; example?: string; mark: keyof typeof MARKS; notes: string[] };
export type Draft = { orders: Setting[]; restore: Setting[]; otherStock: string[] };

export function guess(key: string, value: string, ...notes: string[]): Setting {
  return { key, value, mark: 'guess', notes };
}

export function fillIn(key: string, value: string, ...notes: string[]): Setting {
  return { key, value, mark: 'open', notes };
}

/** `open` is a value that the database cannot tell, and `confirm` one that must not run without a yes. */
const MARKS = { guess: 'GUESS: ', open: 'FILL IN: ', confirm: `${CONFIRM}: `, note: '' };
const MAX_NOTE = 300;

const HEAD = `# Written by \`order-timeout init\`. Check each GUESS against the shop's code, and settle each FILL IN and CONFIRM.
# Then run \`order-timeout doctor\` and \`order-timeout rehearse\`. Neither changes anything.

# Both come from the environment, or from a .env file beside this one.
database: \${DATABASE_URL} # mysql://user:password@host:3306/shop
redis: \${REDIS_URL} # redis://host:6379/0
`;
const OTHER_STEPS = `  # Whatever else the shop's own cancellation does needs a step too: coupons, points, a log row, a cache.
  # - name: release-coupon
  #   sql: UPDATE coupons SET used = 0 WHERE order_id IN (:ids)
`;
const NO_RESTORE = `  # No order lines with a stock table were found. If the shop takes stock at checkout, give it back like this:
  # - name: release-stock
  #   restore:
  #     from: SELECT order_id, sku_id AS target, quantity AS amount FROM order_lines WHERE order_id IN (:ids)
  #     table: skus
  #     key: id
  #     set: stock = stock + :amount
`;
const PAYMENT = `
# Close each order's trade first, or a buyer can still pay for it once it is cancelled.
# Alipay, WeChat Pay (wechat) and Stripe (stripe) are built in: see docs/payments.md in the package.
# payment:
#   channels:
#     - alipay: { appId: "2021000000000001", privateKey: keys/app.pem, publicKey: keys/alipay.pem }
`;

export function render({ orders, restore }: Draft, name?: string): string {
  const step = restore.length > 0 ? `  - name: release-stock\n    restore:\n${block(restore, 6)}` : NO_RESTORE;
  return `${HEAD}${name ? `name: ${scalar(name)}\n` : ''}\norders:\n${block(orders, 2)}\nsteps:\n${step}${OTHER_STEPS}${PAYMENT}`;
}

function block(settings: Setting[], depth: number): string {
  return settings
    .flatMap(({ key, value, example, mark, notes }) => [
      ...notes.map((note, index) => `# ${index === 0 ? MARKS[mark] : '  '}${oneLine(note)}`),
      value === undefined
        ? `# ${key}: ${oneLine(example ?? '')}`
        : `${key}: ${scalar(mark === 'confirm' ? `${CONFIRM} ${value}` : value)}`,
    ])
    .map((line) => `${' '.repeat(depth)}${line}\n`)
    .join('');
}

function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\u2028\u2029\ufffd]+/gu, ' ').slice(0, MAX_NOTE);
}

function scalar(value: string): string {
  const literal = value.replaceAll('${', () => '$${');
  // Some editors' YAML reads +08:00 as a number.
  if (/^[+-]|\p{Cc}/u.test(literal)) return JSON.stringify(literal);
  return stringify(literal, { lineWidth: 0 }).trimEnd();
}
