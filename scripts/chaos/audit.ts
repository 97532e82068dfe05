/**
 * The checker. It shares no code with the worker, and goes by the shop's tables and the services' own records. Of the
 * worker's tables it reads the journal, for the dead letters and for work that never finished.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Pool, RowDataPacket } from 'mysql2/promise';
import type { ShopKind } from './buyers.ts';
import type { Call, Services } from './services.ts';

export type Finding = { rule: string; cases: string[] };
export type Audit = { findings: Finding[]; exercised: Record<string, number> };
/** `snapshots` has what each look during the run found wrong. */
type Records = ShopKind &
  Pick<Services, 'calls' | 'wechat' | 'byHand'> & {
    counters: Redis;
    snapshots: Finding[][];
    deadlocks: number;
  };

const FOLLOW_UPS = ['warehouse', 'mailer'];
const CANCELLATIONS = "changes WHERE became = 'CANCELLED'";
const REOPENINGS = "changes WHERE was = 'CANCELLED' AND became = 'UNPAID'";
const UNPAID = "orders WHERE status = 'UNPAID'";
const LATE = "status = 'PAID' AND paid_late = 'overwritten' OR paid_late = 'apart'";
/** A call that was on its way as staff refunded is nobody's fault. */
const ON_ITS_WAY_MS = 2500;
const UNFINISHED = "order_timeout_journal WHERE state IN ('open', 'compensating')";

/** Each query must find nothing, at any moment. One statement reads one snapshot. */
const ALWAYS = {
  'stock is wrong': `
    SELECT id, stock, supplied - sold - COALESCE(held, 0) AS expected FROM skus LEFT JOIN (
      SELECT sku_id, SUM(quantity) AS held FROM order_lines JOIN orders ON orders.id = order_id
      WHERE status <> 'CANCELLED' GROUP BY sku_id) AS taken ON sku_id = id HAVING stock <> expected`,
  'a coupon is wrong': `
    SELECT id, status, uses_left FROM coupons JOIN orders ON id = order_id WHERE uses_left <> (status = 'CANCELLED')`,
};

/** Each query must find nothing in the end. */
const RULES = {
  ...ALWAYS,
  'a paid order was cancelled': `SELECT * FROM ${CANCELLATIONS} AND was = 'PAID'`,
  'a cancelled order was paid for': `SELECT changes.* FROM changes JOIN orders ON orders.id = order_id
    WHERE was = 'CANCELLED' AND became = 'PAID' AND paid_late = 'no'`,
  'an order was cancelled early': `SELECT * FROM ${CANCELLATIONS} AND changed_at < deadline`,
  'an order was cancelled twice': `SELECT * FROM ${CANCELLATIONS} AND was = 'CANCELLED'`,
  'an order was forgotten': `SELECT * FROM ${UNPAID}`,
  'work was left unfinished': `SELECT order_id, state, lane, attempts, due_at, error FROM ${UNFINISHED}`,
  'a dead letter has no cause': "SELECT order_id FROM order_timeout_journal WHERE state = 'dead' AND error IS NULL",
};

/** Unless the file declares how the shop reopens, an order that staff have honoured must be shown to a person too. */
function unreported({ declares }: ShopKind): string {
  return `orders WHERE (${LATE} OR paid_late = 'honoured' AND ${!declares})
    AND id NOT IN (SELECT order_id + 0 FROM order_timeout_journal WHERE kind = 'late_payment')`;
}

/** The first fault waits for this, so that payments also race workers that are on time. */
export async function inFullSwing(db: Pool): Promise<boolean> {
  // With a brake on, it would wait for ever.
  if ((await count(db, "order_timeout_pauses WHERE paused_by = 'brake'")) > 0) return true;
  return (await count(db, CANCELLATIONS)) >= 40 && (await count(db, REOPENINGS)) >= 5;
}

/** Unpaid orders and unfinished work. Once all is healed, it must fall to nothing. */
export async function outstanding(db: Pool, kind: ShopKind): Promise<number> {
  return (await count(db, UNPAID)) + (await count(db, UNFINISHED)) + (await count(db, unreported(kind)));
}

/** Checks the books again and again until `stop`, whenever MySQL is there. */
export async function takeSnapshots(db: Pool, stop: AbortSignal): Promise<Finding[][]> {
  const snapshots: Finding[][] = [];
  while (!stop.aborted) {
    const findings = await check(db, ALWAYS).catch(() => undefined);
    if (findings) snapshots.push(findings);
    await sleep(200);
  }
  return snapshots;
}

export async function audit(db: Pool, records: Records, scanWindowMs: number): Promise<Audit> {
  const findings = [
    ...(await check(db, { ...RULES, 'a late payment went unreported': `SELECT id FROM ${unreported(records)}` })),
    ...(await auditCalls(db, records)),
    ...(await auditRefunds(db, records)),
    ...(await auditReminders(db, records)),
    {
      rule: 'stock and cancellations disagreed in a snapshot',
      cases: records.snapshots.flat().flatMap(({ cases }) => cases),
    },
    { rule: 'a checkout died in a deadlock', cases: records.deadlocks > 0 ? [`${records.deadlocks} times`] : [] },
  ];
  const tally = await exercise(db, records, scanWindowMs);
  findings.push({
    rule: 'the run exercised too little',
    cases: tally.filter(([, seen, least]) => seen < least).map(([what, seen, least]) => `${what}: ${seen} of ${least}`),
  });
  return {
    findings: findings.filter(({ cases }) => cases.length > 0),
    exercised: Object.fromEntries(tally.map(([what, seen]) => [what, seen])),
  };
}

async function check(db: Pool, rules: Record<string, string>): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [rule, sql] of Object.entries(rules)) {
    findings.push({ rule, cases: (await select(db, sql)).map((row) => JSON.stringify(row)) });
  }
  return findings;
}

async function auditCalls(db: Pool, { calls, counters }: Records): Promise<Finding[]> {
  const orders = await select<{ id: number; alive: number; cancellations: number }>(
    db,
    // An order that has been purged is left only in its changes.
    `SELECT id, COALESCE(status <> 'CANCELLED' OR paid_late = 'apart', FALSE) AS alive,
       (SELECT COUNT(*) FROM ${CANCELLATIONS} AND order_id = ever.id) AS cancellations
     FROM (SELECT id FROM orders UNION SELECT order_id FROM changes) AS ever LEFT JOIN orders USING (id)`,
  );
  const letters = await select<{ orderId: string; step: string }>(
    db,
    // A cancellation whose call had no answer waits for a person, with all its follow-ups.
    `SELECT order_id AS orderId, IF(reason = 'cancelled by whom', 'count', step) AS step FROM order_timeout_journal
     WHERE state = 'dead'`,
  );
  const [lost, doubled, needless, miscounted]: [string[], string[], string[], string[]] = [[], [], [], []];

  for (const { id, alive, cancellations } of orders) {
    const own = calls.filter(({ orderId }) => orderId === id);
    // A dead letter answers for its own step and for those after it.
    let parked = letters.filter((letter) => letter.orderId === String(id) && letter.step === 'count').length;
    const counted = Number(await counters.get(`cancelled:${id}`));
    if (counted > cancellations || counted + parked < cancellations)
      miscounted.push(JSON.stringify({ id, counted, cancellations }));
    for (const step of FOLLOW_UPS) {
      const made = own.filter(({ service }) => service === step);
      const keys = keysOf(made);
      const delivered = keysOf(made.filter(({ accepted }) => accepted));
      const dead = letters.filter((letter) => letter.orderId === String(id) && letter.step === step).length;
      parked += dead;
      const story = JSON.stringify({ id, step, cancellations, keys, delivered, parked });
      if (delivered + parked < cancellations) lost.push(story);
      if (keys > cancellations) doubled.push(story);
      // Each call was accepted, and none so slowly that it came again. An order reopened and paid is rightly held.
      if (dead > 0 && made.length === delivered && !alive) needless.push(story);
    }
  }
  const lastUse = new Map(calls.map((call) => [call.key, call]));
  const shared = calls.filter(({ key, orderId, service }) => {
    const other = lastUse.get(key);
    return other?.orderId !== orderId || other.service !== service;
  });
  return [
    { rule: 'a follow-up was neither delivered nor a dead letter', cases: lost },
    { rule: 'a follow-up went out under more keys than there were cancellations', cases: doubled },
    { rule: 'a follow-up that never failed is a dead letter', cases: needless },
    { rule: 'two calls share a key', cases: shown(shared) },
    { rule: 'a redis step did not count once', cases: miscounted },
  ];
}

async function auditRefunds(db: Pool, { calls, byHand, declares, builtIn }: Records): Promise<Finding[]> {
  // Nobody approves here, so a refund takes an order that is still cancelled, or the file's word.
  const proven = `SELECT id FROM orders WHERE paid_late = 'apart' OR paid_late = 'overwritten' AND ${declares}`;
  const late = (await select<{ id: number }>(db, proven)).map(({ id }) => id);
  const dead = await select<{ id: number }>(
    db,
    "SELECT order_id + 0 AS id FROM order_timeout_journal WHERE state = 'dead' AND step = 'refund'",
  );
  const refunds = calls.filter(({ service }) => service === 'refund');
  const of = (id: number): Call[] => refunds.filter(({ orderId }) => orderId === id);
  // A built-in channel is asked about the trade first, which may take longer, and itself refuses a second refund.
  const again = ({ orderId, at }: Call): boolean => !builtIn && at > (byHand.get(orderId) ?? at) + ON_ITS_WAY_MS;
  const settled = (id: number): boolean =>
    byHand.has(id) || of(id).some(({ accepted }) => accepted) || dead.some((letter) => letter.id === id);
  return [
    {
      rule: 'a refund went out without a fact',
      cases: shown(refunds.filter(({ orderId }) => !late.includes(orderId))),
    },
    {
      rule: 'a trade was refunded under two numbers',
      cases: shown(refunds.filter(({ orderId }) => keysOf(of(orderId)) > 1)),
    },
    { rule: 'a payment was refunded twice', cases: shown(refunds.filter(again)) },
    { rule: 'a late payment was not refunded', cases: late.filter((id) => !settled(id)).map(String) },
  ];
}

async function auditReminders(db: Pool, { calls }: Records): Promise<Finding[]> {
  const reminders = calls.filter(({ service }) => service === 'remind');
  const paid = await select<{ id: number; paid_at: Date }>(
    db,
    'SELECT id, paid_at FROM orders WHERE paid_at IS NOT NULL',
  );
  const paidAt = new Map(paid.map(({ id, paid_at }) => [id, paid_at.getTime()]));
  const needless = ({ orderId, at }: Call): boolean => at > (paidAt.get(orderId) ?? at) + ON_ITS_WAY_MS;
  const rekeyed = (one: Call): boolean =>
    reminders.some(
      ({ orderId, deadline, key }) => orderId === one.orderId && deadline === one.deadline && key !== one.key,
    );
  return [
    { rule: 'a buyer who had paid was reminded', cases: shown(reminders.filter(needless)) },
    { rule: 'a deadline was reminded of under two keys', cases: shown(reminders.filter(rekeyed)) },
  ];
}

/** What happened how often, and the least for the run to mean anything. */
async function exercise(
  db: Pool,
  { calls, wechat, builtIn, snapshots }: Records,
  scanWindowMs: number,
): Promise<[what: string, seen: number, least: number][]> {
  const lateness = 'TIMESTAMPDIFF(MICROSECOND, deadline, changed_at) / 1000';
  const trades = [...wechat.trades.values()];
  const followUps = calls.filter(({ service }) => FOLLOW_UPS.includes(service));
  return [
    ['orders', await count(db, 'orders'), 200],
    ['cancellations', await count(db, CANCELLATIONS), 100],
    ['inside the window', await count(db, `${CANCELLATIONS} AND ${lateness} <= ${scanWindowMs}`), 20],
    ['beyond the window', await count(db, `${CANCELLATIONS} AND ${lateness} > ${scanWindowMs}`), 1],
    ['paid past the deadline', await count(db, 'orders WHERE paid_at > expires_at'), 10],
    [
      'paid at the channel',
      trades.filter(({ state }) => state === 'paid').length - (await count(db, "orders WHERE paid_late <> 'no'")),
      5,
    ],
    ['extended', await count(db, "changes WHERE was = 'UNPAID' AND became = 'UNPAID'"), 5],
    ['reopened', await count(db, REOPENINGS), 3],
    ['paid late', await count(db, `orders WHERE ${LATE}`), 3],
    ['honoured by hand', await count(db, "orders WHERE paid_late = 'honoured'"), 1],
    ['purged', await count(db, `${CANCELLATIONS} AND order_id NOT IN (SELECT id FROM orders)`), 1],
    ['refunded by hand', await count(db, "orders WHERE status = 'REFUNDED'"), 1],
    ['refunded at the channel', trades.filter(({ refunds }) => refunds.size > 0).length, builtIn ? 1 : 0],
    ['reminders', keysOf(calls.filter(({ service }) => service === 'remind')), builtIn ? 10 : 0],
    ['follow-ups delivered', keysOf(followUps.filter(({ accepted }) => accepted)), 100],
    ['calls repeated', followUps.length - keysOf(followUps), 5],
    ['hot checkouts', Number((await select<{ sold: number }>(db, 'SELECT sold FROM skus WHERE id = 1'))[0]?.sold), 300],
    ['snapshots', snapshots.length, 30],
    ['dead letters', await count(db, "order_timeout_journal WHERE state = 'dead'"), 1],
  ];
}

function shown(calls: Call[]): string[] {
  return calls.map((call) => JSON.stringify(call));
}

function keysOf(calls: Call[]): number {
  return new Set(calls.map(({ key }) => key)).size;
}

async function count(db: Pool, rows: string): Promise<number> {
  const [row] = await select<{ found: number }>(db, `SELECT COUNT(*) AS found FROM ${rows}`);
  return Number(row?.found);
}

async function select<Row>(db: Pool, sql: string): Promise<Row[]> {
  const [rows] = await db.query<(Row & RowDataPacket)[]>(sql);
  return rows;
}
