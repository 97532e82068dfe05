import { expect, test } from 'vitest';
import { classifySql } from '../../src/lib/failure.ts';
import { CHINESE } from '../../src/lib/words/chinese.ts';
import { say } from '../../src/lib/words/text.ts';
import { mysqlText, Outages } from '../../src/observe/outages.ts';
import { resolveConfig } from '../support/config.ts';

test('a mistake in the program is reported as a bug, and not as an outage of MySQL', async () => {
  const orders = { table: 'orders', id: 'id', unpaid: 'status = 0', cancel: 'status = 4', deadline: 'due' };
  const config = await resolveConfig({ orders, database: 'mysql://user@127.0.0.1/shop', redis: 'redis://127.0.0.1' });
  const lines: string[] = [];
  const log = { error: (_, line) => lines.push(line) };
  const outages = new Outages({ config, log, clock: Date, redact: String } as never);

  await outages.guard('cancel', async () => classifySql(new TypeError('x is not a function')));

  expect(outages.current()).toMatchObject([{ server: 'worker' }]);
  expect(lines).toEqual([expect.stringContaining('A bug: x is not a function')]);
});

test.for([
  [{ code: 'ETIMEDOUT' }, 'MySQL 没有响应'],
  [{ name: 'KnexTimeoutError' }, '没能及时取得 MySQL 连接'],
  [{ code: 'ER_CON_COUNT_ERROR' }, 'what was said'],
] as const)("MySQL's silence is told in the reader's language, and its own words are quoted: %o", ([fields, told]) => {
  const error = Object.assign(new Error('what was said'), fields);

  expect([error, classifySql(error)].map((one) => say(mysqlText(one), CHINESE))).toEqual([told, told]);
});
