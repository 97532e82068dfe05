/** Files as people really save them give the result of a clean file, or a message with the cause and the line. */
import { expect, test } from 'vitest';
import { loadConfig } from '../../support/config.ts';
import { enterFolder, FILE, load, MINIMAL, refusal, SERVERS } from './files.ts';

const YAML = `# 订单\n${MINIMAL}  paid: |\n    state = '已付'\n    AND deleted = 0\n`;
const ENV = `DATABASE_URL=${SERVERS.DATABASE_URL}\nREDIS_URL=${SERVERS.REDIS_URL}/3\n`;
const withUnpaid = (sql) => MINIMAL.replace('status = 0', sql);
const withTimeout = (after) => `${MINIMAL.replace('deadline', 'timeoutFrom')}  timeout: ${after}\n`;

test.each([
  ['a BOM', (text) => `\ufeff${text}`],
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['CR', (text) => text.replaceAll('\n', '\r')],
  ['UTF-16LE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['UTF-16BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
  ['a tab after each colon', (text) => text.replaceAll(': ', ':\t')],
  ['no last line break', (text) => text.trimEnd()],
])('a configuration and .env saved with %s read like clean ones', async (_, save) => {
  const clean = await load(YAML, { '.env': ENV }, {});
  expect(clean).toMatchObject({ orders: { paid: "state = '已付'\nAND deleted = 0" }, redis: { db: 3 } });
  expect(await load(save(YAML), { '.env': save(ENV) }, {})).toEqual(clean);
});

const gbk = (before, after) => Buffer.concat([Buffer.from(before), Buffer.from('b6a9b5a5', 'hex'), Buffer.from(after)]);

test.each([
  ['a tab indent', MINIMAL.replace('  id', '\tid'), /:3: a tab indents/],
  ['a full-width colon', MINIMAL.replace('id: ', 'id：'), /:3: .*full-width colon/],
  ['a full-width colon on the last line', MINIMAL.replace('deadline: ', 'deadline：'), /:6: .*full-width colon/],
  ['a full-width colon on the first line', MINIMAL.replace('orders:', 'orders：'), /:1: .*full-width colon/],
  ['a full-width colon on an only key', `${MINIMAL}scan:\n  window：5m`, /:8: .*full-width colon/],
  ['a full-width colon in braces', `${MINIMAL}console: { port：80 }`, /:7: .*full-width colon/],
  ['a full-width indent', MINIMAL.replace('  id', '\u3000id'), /:3: .*full-width or no-break space/],
  ['no space after a colon', MINIMAL.replace('id: ', 'id:'), /:3: a colon needs a space/],
  ['a Markdown fence', `\`\`\`yaml\n${MINIMAL}\`\`\`\n`, /:1: is the fence/],
  ['a Markdown fence before a comment', `\`\`\`yaml\n# Our shop\n${MINIMAL}\`\`\`\n`, /:1: is the fence/],
  ['a key given twice', `${MINIMAL}  id: other`, /:7: this key is given twice/],
  ['two documents', `${MINIMAL}---\n${MINIMAL}`, /:7: a second document/],
  ['15M', withTimeout('15M'), /:7: orders.timeout: M could mean minutes or months/],
  ['a bare number', withTimeout('15'), /:7: orders.timeout: the duration has no unit/],
  ['a timeout of zero', withTimeout('0'), /:7: orders.timeout: must be longer than zero/],
  ['an unquoted cron', `${MINIMAL}scan:\n  cron: */5 * * * * *`, /:8: .*in quotes/],
  ['an unquoted prefix', `${MINIMAL}timeoutKeyPrefix: order:timeout:`, /:7: .*ends in ":"/],
  ['an unquoted variable in braces', `${MINIMAL}console: { password: \${PW} }`, /:7: .*needs quotes/],
  ['a comma in braces', withTimeout('[{ when: a IN (1, 2), after: 5m }]'), /:7: .*a comma ends a value/],
  ['a rule whose when is blank', withTimeout('\n    - when: # a = 1\n      after: 5m'), /:8: .*when: has no value/],
  ['SQL cut at #', withUnpaid("note <> 'a #1' AND status = 0"), /:4: orders.unpaid: .*YAML cut it/],
  ['SQL that goes on after a comment', withUnpaid('status = 0 # new\n    AND deleted = 0'), /:5: not valid YAML/],
  ['a folded SQL comment', withUnpaid('>\n    status = 0 -- new\n    AND deleted = 0'), /:4: .*would swallow/],
  ['a plain SQL comment', withUnpaid('status = 0 -- new\n    AND deleted = 0'), /:4: .*would swallow/],
  ['SQL that starts with !', withUnpaid('!deleted AND status = 0'), /:4: .*starts with !/],
  ['SQL that starts with a lone !', withUnpaid('! paid'), /:4: .*starts with !/],
  ['a number for SQL', withUnpaid('1'), /:4: orders.unpaid: is a bare value/],
  ['a boolean for SQL', withUnpaid('true'), /:4: orders.unpaid: is a bare value/],
  ['a list for SQL', withUnpaid('[0, 1]'), /:4: orders.unpaid: must be SQL/],
  ['a map for SQL', withUnpaid('{ status: 0 }'), /:4: orders.unpaid: must be SQL/],
  ['curly quotes in SQL', withUnpaid('status = ‘NEW’'), /:4: orders.unpaid: .*typographic/],
  ['GBK in a value', gbk(`${MINIMAL}  paid: state = '`, "'"), /:7: is not UTF-8/],
  ['UTF-16 without its mark', Buffer.from(MINIMAL, 'utf16le'), /: is not UTF-8/],
  ['nothing', '# later\n', /: must hold keys, starting with orders/],
])('a file with %s is refused, with its place', async (_, content, message) => {
  expect(await refusal(load(content))).toMatch(new RegExp(`^${FILE}${message.source}`));
});

test.each([
  ['15 min', withTimeout('15 min'), { rules: [{ after: 900_000 }] }],
  ['an unquoted +08:00', `${MINIMAL}  timezone: +08:00`, { timezone: '+08:00' }],
  ['a comment after SQL', withUnpaid('status = 0 # new'), { unpaid: 'status = 0' }],
  ['SQL over two lines', withUnpaid("a = '-- x'\n    AND b = 0"), { unpaid: "a = '-- x' AND b = 0" }],
  ['a comment in a | block', withUnpaid('|\n    a = 0 -- x\n    AND b'), { unpaid: 'a = 0 -- x\nAND b' }],
  ['SQL that starts with a backtick', withUnpaid('`status` = 0'), { unpaid: '`status` = 0' }],
  ['a table in backticks', MINIMAL.replace('table: orders', 'table: `shop`.`order`'), { table: 'shop.order' }],
  ['GBK in a comment', gbk('# ', `\n${MINIMAL}`), { table: 'orders' }],
  ['an empty list', `${MINIMAL}  fields:\n  # - user_id\nsteps:\n`, { fields: [] }],
])('a file with %s means what it says', async (_, content, orders) => {
  expect((await load(content)).orders).toMatchObject(orders);
});

const PASSWORDS = ['p@ss', 'p#ss', '#pass', 'p$ss', 'pa$$', "$&'", 'p/s?s:', '1@2#3$'];

test.each(PASSWORDS)('the password %s survives a URL, .env and YAML', async (password) => {
  const url = (written) => `mysql://shop:${written}@db:3307/shop`;
  const database = { user: 'shop', password, host: 'db', port: 3307, database: 'shop' };
  const env = { REDIS_URL: SERVERS.REDIS_URL };
  for (const config of [
    await load(`${MINIMAL}database: ${url(password)}`),
    await load(`${MINIMAL}database: ${url(encodeURIComponent(password))}`),
    await load(MINIMAL, { '.env': `DATABASE_URL=${url(password)} # live` }, env),
    await load(MINIMAL, { '.env': `export DATABASE_URL="${url(password)}"` }, env),
    await load(`${MINIMAL}database: ${url('${PW}')}`, { '.env': `PW=${password}` }),
  ]) {
    expect(config.database).toMatchObject(database);
  }
});

test.each(['0123', '1e3', '0x1F', '12345678901234567890', 'true', 'a#b', 'a$b', 'a@b'])(
  'the unquoted password %s stays as typed',
  async (password) => {
    expect((await load(`${MINIMAL}console:\n  password: ${password}`)).console.password).toBe(password);
  },
);

test.each([
  '@hunter2',
  '#hunter2',
  '*hunter2',
  '!hunter2',
  '&hunter2',
  '|hunter2',
  '%hunter2',
  '"hunter2',
  'a #hunter2',
])('the unquoted password %s is refused without being shown', async (password) => {
  const message = await refusal(load(`${MINIMAL}console:\n  password: ${password}`));
  expect(message).toMatch(/:8: .*quotes/);
  expect(message).not.toContain('hunter2');
});

test.each([
  'console: { password: a,hunter2 }',
  'console: { password:hunter2 }',
  'console: { password: "a\\hunter2" }',
  'database: mysql://shop:hunter2%@db/shop',
  'database: mysql://shop:hunter2',
  'database: mysql://db/shop?user=a&password=b&hunter2',
  'database: "mysql://shop:${hunter2@db/shop"',
  'redis: redis://hunter2@cache',
  'mysql://shop:hunter2@db/shop: 1',
  'alerts: [{ slack: { url: hooks.example/hunter2 } }]',
  'alerts: [{ http: { url: "http://a.example", secret: hunter2 } }]',
  'alerts: [{ http: { url: "http://a.example", headers: { Bearer hunter2: x } } }]',
])('the error for %s shows no secret', async (line) => {
  const message = await refusal(load(MINIMAL + line));
  expect(message).toContain(`${FILE}:7: `);
  expect(message).not.toContain('hunter2');
});

test('a file of megabytes is refused at the stated limit', async () => {
  expect(await refusal(load(MINIMAL + '# padding\n'.repeat(500_000)))).toContain('over the limit of 128 KB');
});

test('an alias bomb is refused at the stated limit', async () => {
  const levels = Array.from({ length: 20 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(4)}]`);
  const bomb = `a0: &a0 [x]\n${levels.join('\n')}`;
  expect(await refusal(load(bomb))).toContain('limit of 100');
  expect(await refusal(load(`a: &a x\nb: [${'*a,'.repeat(30_000)}]`))).toContain('limit of 100');
  expect(await refusal(load('a: &a [*a]'))).toContain('holds itself');
});

test.each([50, 50_000])('nesting %d deep is refused at the stated limit', async (depth) => {
  expect(await refusal(load(`a: ${'['.repeat(depth)}${']'.repeat(depth)}`))).toContain('limit of 32 levels');
});

test('aliases and merges in modest use work', async () => {
  const steps = `steps:
  - { name: a, http: &hook { url: "http://shop.example/a", timeout: 3s } }
  - { name: b, http: { <<: *hook, url: "http://shop.example/b" } }`;
  const { followUps } = await load(MINIMAL + steps);
  expect(followUps[1].endpoint).toMatchObject({ url: 'http://shop.example/b', timeout: 3000 });
});

test('a missing file says how to get one', async () => {
  enterFolder({});
  expect(await refusal(loadConfig())).toMatch(/^order-timeout.yaml: no such file.*order-timeout init/);
});
