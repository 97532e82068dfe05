import { expect, test } from 'vitest';
import { findingOf } from '../../src/cancel/late-payments.ts';

const PAID = { id: '1', unpaid: false, paid: true, storedTime: 'b', deadline: 10 };
const entry = (kind, storedTime, createdAt, cancelledAt = null) => ({
  kind,
  storedTime,
  createdAt,
  cancelledAt,
  record: null,
});
const FIRST = entry('cancellation', 'a', 10, 10);
const SECOND = entry('cancellation', 'b', 20, 20);

test.for([
  ['nothing else', [SECOND], 'late'],
  ['more time from an operator', [SECOND, entry('extension', '', 30)], 'late'],
  ['a belated note on an earlier one', [FIRST, SECOND, entry('reopened', 'a', 21)], 'late'],
  ['a belated entry for an earlier time', [SECOND, entry('cancellation', 'a', 19)], 'late'],
  ['an earlier one that has a later entry', [entry('cancellation', 'b', 5, 20), FIRST], 'late'],
  ['its own reopening', [SECOND, entry('reopened', 'b', 30)], undefined],
  ['its own late payment', [SECOND, entry('late_payment', 'b', 30)], undefined],
  ['the order found unpaid since', [SECOND, entry('cancellation', 'c', 30)], undefined],
])('a payment after a cancellation, with %s in the journal', ([, entries, kind]) => {
  const numbered = entries.map((one, id) => ({ ...one, id }));

  expect(findingOf(PAID, numbered, { reopens: 'never' })?.kind).toBe(kind);
});
