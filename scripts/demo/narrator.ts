/** Shows each outcome once, as it appears in the database. It knows nothing of what the story intends. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pool, RowDataPacket } from 'mysql2/promise';
import { sayStored } from '../../src/lib/words/text.ts';
import { type Style, showEvent } from './screen.ts';

const STYLES = {
  reminded: 'blue',
  paid: 'green',
  closed: 'cyan',
  cancelled: 'cyan',
  emailed: 'dim',
  failed: 'yellow',
  'dead letter': 'red',
} satisfies Record<string, Style>;

type Kind = keyof typeof STYLES;
/** `occurrence` tells apart two outcomes of one kind for one order. */
type Outcome = { orderId: number; kind: Kind; detail: string; occurrence?: number };

const POLL_MS = 100;
const PATIENCE_MS = 30_000;

export class Narrator {
  private readonly shown = new Set<string>();
  private lastOrderId = Number.POSITIVE_INFINITY;

  constructor(private readonly db: Pool) {}

  async run(): Promise<never> {
    for (;;) {
      // Read from last to first and shown from first to last, so that no outcome appears ahead of its cause.
      const ends = await this.ends();
      const failures = await this.failures();
      const orders = await this.orders();
      for (const outcome of [
        ...(await this.reminders()),
        ...(await this.closedTrades()),
        ...orders,
        ...failures,
        ...ends,
      ])
        this.show(outcome);
      await sleep(POLL_MS);
    }
  }

  /** Resolves once this outcome has been shown for the order. */
  async told({ id }: { id: number }, kind: Kind): Promise<void> {
    const giveUpAt = Date.now() + PATIENCE_MS;
    while (!this.shown.has(`${id} ${kind} 0`)) {
      if (Date.now() > giveUpAt) throw new Error(`Order ${id} has not reached "${kind}" after 30 s.`);
      await sleep(POLL_MS);
    }
  }

  /** From now on, speaks only of the orders that exist already. */
  async ignoreNewOrders(): Promise<void> {
    const [[last]] = await this.db.query<RowDataPacket[]>('SELECT MAX(id) AS id FROM orders');
    this.lastOrderId = Number(last?.id);
  }

  private show({ orderId, kind, detail, occurrence = 0 }: Outcome): void {
    if (orderId > this.lastOrderId) return;
    const key = `${orderId} ${kind} ${occurrence}`;
    if (!this.shown.has(key)) showEvent(orderId, STYLES[kind], kind, detail);
    this.shown.add(key);
  }

  private async reminders(): Promise<Outcome[]> {
    const [rows] = await this.db.query<RowDataPacket[]>(
      `SELECT order_id, deadline_at - started_at AS ahead FROM order_timeout_attempts a
       JOIN order_timeout_journal j ON j.id = entry_id WHERE kind = 'reminder' AND a.class IS NULL`,
    );
    return rows.map(({ order_id, ahead }) => ({
      orderId: Number(order_id),
      kind: 'reminded',
      detail: `${duration(Number(ahead))} before its deadline`,
    }));
  }

  private async closedTrades(): Promise<Outcome[]> {
    const [rows] = await this.db.query<RowDataPacket[]>(
      "SELECT order_id FROM order_timeout_journal WHERE payment = 'closed'",
    );
    return rows.map(({ order_id }) => ({
      orderId: Number(order_id),
      kind: 'closed',
      detail: 'WeChat Pay has confirmed it',
    }));
  }

  private async orders(): Promise<Outcome[]> {
    const [rows] = await this.db.query<RowDataPacket[]>(
      `SELECT o.id, status, name, quantity, stock,
         TIMESTAMPDIFF(MICROSECOND, expires_at, COALESCE(paid_at, cancelled_at)) DIV 1000 AS late
       FROM orders o JOIN order_lines ON order_id = o.id JOIN products p ON p.id = product_id
       WHERE status <> 'UNPAID' ORDER BY o.id`,
    );
    return rows.map(({ id: orderId, status, name, quantity, stock, late }): Outcome => {
      const when = `${duration(Math.abs(late))} ${late < 0 ? 'before' : 'after'} its deadline`;
      return status === 'PAID'
        ? { orderId, kind: 'paid', detail: when }
        : { orderId, kind: 'cancelled', detail: `${when}; ${name} +${quantity}, now ${stock}` };
    });
  }

  private async failures(): Promise<Outcome[]> {
    const [rows] = await this.db.query<RowDataPacket[]>(
      `SELECT a.id, order_id, a.step, answer FROM order_timeout_attempts a
       JOIN order_timeout_journal j ON j.id = entry_id WHERE a.class IS NOT NULL ORDER BY a.id`,
    );
    return rows.map(({ id, order_id, step, answer }) => ({
      orderId: Number(order_id),
      kind: 'failed',
      detail: `${step}: ${sayStored(answer)}`,
      occurrence: id,
    }));
  }

  private async ends(): Promise<Outcome[]> {
    const [rows] = await this.db.query<RowDataPacket[]>(
      "SELECT order_id, state, attempts FROM order_timeout_journal WHERE kind = 'cancellation' AND state IN ('done', 'dead') ORDER BY id",
    );
    return rows.map(({ order_id, state, attempts }): Outcome => {
      const orderId = Number(order_id);
      return state === 'done'
        ? { orderId, kind: 'emailed', detail: 'the buyer has been told' }
        : { orderId, kind: 'dead letter', detail: `kept for the operator after ${attempts} attempts` };
    });
  }
}

function duration(ms: number): string {
  return ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;
}
