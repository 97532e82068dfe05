import { assert, constantFrom, oneof, property, string } from 'fast-check';
import { expect, test } from 'vitest';
import { CHINESE } from '../../src/lib/words/chinese.ts';
import { say, sayStored, stored, type Text } from '../../src/lib/words/text.ts';
import { allClear, problemOf, worded } from '../../src/observe/problems/problem.ts';

test('a quotation is never changed, in any language, whatever it looks like', () => {
  const lookalikes = ['Payload too large', 'duplicate key', 'paid', 'constructor', stored({ code: 'stopping' })];
  const quotations = oneof(string({ unit: 'binary', minLength: 1 }), constantFrom(...lookalikes));
  assert(
    property(quotations, (quote) => {
      expect(sayStored(stored(quote), CHINESE)).toBe(quote);
      expect(sayStored(stored({ code: 'stopping', quote }), CHINESE)).toBe(`worker 正在停止${quote}`);
    }),
    { seed: 1 },
  );
});

test('a stored message is worded when it is read, with its durations and what it quotes', () => {
  const column = stored({ code: 'channel never settled', ms: 1_800_000, quote: { code: 'time-out', ms: 10_000 } });

  expect(sayStored(column)).toMatch(/^After 30m the shop .* The last: No answer within 10s$/);
  expect(sayStored(column, CHINESE)).toMatch(/^30 分钟之后.*10 秒内没有响应$/);
  expect(sayStored('it is paid', CHINESE)).toBe('订单已支付');
});

test("a reason of the worker's own is translated, and a service's is not", () => {
  const reasons = ['SQL error 1644', 'no reply', 'HTTP 400', 'constructor'];

  expect(reasons.map(CHINESE.reason)).toEqual(['SQL 错误 1644', '渠道无应答', 'HTTP 400', 'constructor']);
});

test('secrets are taken out of each part, and a cut leaves the message readable', () => {
  const clean = (part: string) => part.replaceAll('se"cret', '[redacted]').slice(0, 14);
  const text: Text = { code: 'target refused', row: 'skus se"cret', amount: '2', quote: 'se"cret is too long' };

  expect(sayStored(stored(text, clean))).toBe('skus [redacted, amount 2: [redacted] is ');
});

test('what an earlier or a later release has stored is still shown', () => {
  const sentence = 'The order matches both orders.unpaid and orders.paid. Put it right in the shop.';
  const old = { key: 'overdue', level: 'critical', title: 'Overdue', detail: 'Some.', orders: 1, command: '' } as const;

  expect(sayStored(sentence, CHINESE)).toBe(sentence);
  expect(say({ code: 'not known yet', quote: 'HTTP 500' } as unknown as Text)).toBe('not known yet HTTP 500');
  expect(worded(allClear(old), CHINESE).title).toBe('All clear. No longer so: Overdue');
});

test('an alert that has been stored is cleared in the language of its reader', () => {
  const alert = problemOf({ key: 'no-worker', level: 'critical', command: '', trouble: { kind: 'no-worker' } });

  expect(worded(allClear(JSON.parse(JSON.stringify(alert))), CHINESE)).toMatchObject({
    title: '以下问题已解除：没有 worker 在运行',
    detail: '',
  });
});
