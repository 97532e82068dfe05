/** What operators did, when, and from where. */
import { type Journal, now, rowsOf, table } from './journal.ts';

export type Action = {
  at: number;
  /** Such as `command (root@shop-1)` or `page (10.0.0.7)`. */
  source: string;
  action: 'replay' | 'retry' | 'ignore' | 'pause' | 'resume' | 'backfill' | 'extend' | 'undo-extend' | 'resolve';
  detail: string;
};

export async function recordAction(journal: Journal, { source, action, detail }: Omit<Action, 'at'>): Promise<void> {
  await table(journal, 'actions').insert({
    name: journal.name,
    created_at: now(journal),
    source: source.slice(0, 255),
    action,
    detail: detail.slice(0, 2000),
  });
}

export async function latestActions(journal: Journal, limit: number): Promise<Action[]> {
  return rowsOf(journal, 'actions')
    .orderBy('id', 'desc')
    .limit(limit)
    .select({ at: 'created_at' }, 'source', 'action', 'detail');
}
