import { expect, test } from 'vitest';
import { decide } from '../../src/cancel/decide.ts';

const DUE = {
  id: '1',
  unpaid: true,
  paid: false,
  cancelled: false,
  storedTime: 'a',
  deadline: 10,
  channel: null,
  readAt: 10,
};
const entry = (changes) => ({
  id: 5,
  storedTime: 'a',
  kind: 'cancellation',
  state: 'open',
  cancelledAt: null,
  ...changes,
});
const CANCELLED = entry({ state: 'done', cancelledAt: 9 });

test.for([
  ['is due', {}, {}, { kind: 'cancel', deadline: 10 }],
  ['does not exist', undefined, {}, { kind: 'settled', why: 'there is no such order' }],
  ['is paid', { unpaid: false, paid: true }, {}, { kind: 'settled', why: 'it is paid' }],
  ['was ended by the shop', { unpaid: false }, {}, { kind: 'settled', why: 'it is no longer unpaid' }],
  ['has no deadline', { deadline: null }, {}, { kind: 'settled' }],
  ['has a millisecond left', { deadline: 11 }, { paused: true }, { kind: 'notDue', deadline: 11 }],
  ['has a live key', { channel: 0 }, { keyLeft: 0 }, { kind: 'keyLive' }],
  ['is both unpaid and paid', { paid: true }, { paused: true }, { kind: 'suspect', reopened: false }],
  ['came back with its old time', {}, { entries: [CANCELLED] }, { kind: 'suspect', reopened: true }],
  ['came back with a new time', { storedTime: 'b' }, { entries: [CANCELLED] }, { kind: 'cancel' }],
  ['waits in the journal', {}, { entries: [entry({})] }, { kind: 'parked' }],
  ['is a dead letter', {}, { entries: [entry({ state: 'dead' })] }, { kind: 'parked' }],
  ['was ignored', {}, { entries: [entry({ state: 'ignored' })] }, { kind: 'parked' }],
  ['had an entry that was dropped', {}, { entries: [entry({ state: 'dropped' })] }, { kind: 'cancel' }],
  ['is asked about for its own entry', {}, { entries: [entry({})], own: entry({}) }, { kind: 'cancel' }],
  ['has another time than its entry', { storedTime: 'b' }, { own: entry({}) }, { kind: 'settled' }],
  ['is due in a pause', { channel: 0 }, { paused: true }, { kind: 'paused' }],
  ['has a channel', { channel: 0 }, {}, { kind: 'askChannel', channel: 0 }],
  ['has had its trades closed', { channel: 0 }, { closedAt: 0 }, { kind: 'cancel' }],
  ['has moved to another channel since', { channel: 1 }, { closedAt: 0 }, { kind: 'askChannel', channel: 1 }],
])('an order that %s', ([, order, facts, expected]) => {
  expect(decide({ order: order && { ...DUE, ...order }, entries: [], ...facts })).toMatchObject(expected);
});
