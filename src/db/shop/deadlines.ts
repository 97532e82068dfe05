/** An order's deadline is its time column, plus the timeout of the first rule that it matches, plus the grace. */

import { hash } from 'node:crypto';
import type { Knex } from 'knex';
import type { Mapping, TimeoutRule } from '../../config/config.ts';
import { Outage } from '../../lib/failure.ts';
import { predicate } from '../../lib/sql/literals.ts';
import { select } from '../query.ts';
import type { OrderTime } from './order-time.ts';

/** Each rule's timeout right now, grace included; `null` is never. */
export type Timeouts = (number | null)[];
export type DeadlineColumns = Record<'storedTime' | 'rule', string | number | null> & {
  reading?: string | number | null;
};

export class Deadlines {
  /** Selects the `DeadlineColumns`. */
  readonly columns: string;
  private readonly rule: string;

  constructor(
    private readonly mapping: Mapping,
    readonly time: OrderTime,
  ) {
    this.rule = firstMatch(mapping.rules);
    this.columns = `${time.storedTime} AS storedTime, ${this.rule} AS rule${time.reading ? `, ${time.reading} AS reading` : ''}`;
  }

  timeouts(db: Knex): Promise<Timeouts> {
    return Promise.all(
      this.mapping.rules.map(async ({ after }, index) => {
        const timeout = typeof after === 'object' ? await readSetting(db, after, index) : after;
        return timeout === 'never' ? null : timeout + this.mapping.grace;
      }),
    );
  }

  timeOf({ storedTime, reading = storedTime }: DeadlineColumns): number | null {
    return reading === null ? null : this.time.instant(String(reading));
  }

  of(row: DeadlineColumns, timeouts: Timeouts): number | null {
    const [start, { rule }] = [this.timeOf(row), row];
    const timeout = rule === null ? null : (timeouts[Number(rule)] ?? null);
    return start === null || timeout === null ? null : start + timeout;
  }

  /** SQL that holds for every order with a deadline from `from` to `to`, and for a few more near a clock change. */
  between(from: number, to: number, timeouts: Timeouts): string {
    const ranges = timeouts.flatMap((timeout, index) =>
      timeout === null ? [] : [`${this.time.between(from - timeout, to - timeout)} AND ${this.rule} = ${index}`],
    );
    return `(${ranges.join(' OR ') || 'FALSE'})`;
  }

  /** The same without the rules' conditions, so that no fragment of the shop's is in it. */
  around(from: number, to: number, timeouts: Timeouts): string {
    if (!this.time.column) return 'TRUE';
    return predicate(
      timeouts.flatMap((ms) => (ms === null ? [] : this.time.between(from - ms, to - ms))).join(' OR ') || 'FALSE',
    );
  }
}

/** In the 32 characters that the journal has for it. */
export function storedTimeOf({ storedTime }: DeadlineColumns): string {
  const text = String(storedTime ?? '');
  return text.length > 32 ? hash('sha256', text).slice(0, 32) : text;
}

/** SQL for the position of the first entry that an order matches, or NULL. */
export function firstMatch(entries: { when?: string }[]): string {
  if (entries[0]?.when === undefined) return '0';
  return `CASE ${entries.map(({ when }, index) => `WHEN ${predicate(when ?? 'TRUE')} THEN ${index}`).join(' ')} END`;
}

type TimeoutSetting = Extract<TimeoutRule['after'], object>;

async function readSetting(db: Knex, { sql, unit }: TimeoutSetting, index: number): Promise<number | 'never'> {
  const values = (await select<Record<string, string | number | Buffer | null>>(db, sql)).flatMap((row) =>
    Object.values(row),
  );
  const key = `orders.timeout[${index}]`;
  if (values.length > 1) throw new Outage('mysql', { code: 'several values', key, count: values.length });
  // Settings tables hold text, and often JSON, which quotes it.
  const text = String(values[0] ?? '')
    .trim()
    .replace(/^"\s*(.*?)\s*"$/, '$1');
  if (!/^(\d{1,9}\.?\d*|\.\d+)?$/.test(text)) {
    // The wrong row of a settings table may hold one of the shop's secrets.
    const shown = text.length <= 7 ? JSON.stringify(text) : 'a text';
    throw new Outage('mysql', { code: 'not a number', key, value: shown });
  }
  return Math.ceil(Number(text) * unit) || 'never';
}
