import type { Knex } from 'knex';
import type { Orders } from '../shop/orders.ts';
import { fill, placeholdersIn } from '../sql/fragments.ts';
import { execute } from '../sql/query.ts';

/** The shop's own statement. Unlike `restore` it waits for rows, so it can deadlock with a checkout. */
export class FreeSql {
  readonly kind = 'sql';
  readonly name: string;

  constructor(
    readonly step: { name: string; path: string; sql: string },
    private readonly orders: Orders,
  ) {
    this.name = step.name;
  }

  /** One for the group with `:ids`, one for each order with `:id`. */
  statements(ids: string[]): string[] {
    const { sql } = this.step;
    return placeholdersIn(sql).has('id')
      ? ids.map((id) => fill(sql, { id: this.orders.idList([id]) }))
      : [fill(sql, { ids: this.orders.idList(ids) })];
  }

  async apply(trx: Knex.Transaction, ids: string[]): Promise<void> {
    for (const statement of this.statements(ids)) await execute(trx, statement);
  }
}
