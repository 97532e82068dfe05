/** What operators did, when, and from where. */

import { stored, type Text } from '../../lib/words/text.ts';
import { type Journal, now, rowsOf, table } from './journal.ts';

export type Action = {
  at: number;
  /** This and `detail` are stored texts. Such as `command (root@shop-1)` or `page (10.0.0.7)`. */
  source: string;
  action:
    | 'replay'
    | 'retry'
    | 'ignore'
    | 'pause'
    | 'resume'
    | 'backfill'
    | 'extend'
    | 'undo-extend'
    | 'approve'
    | 'resolve';
  detail: string;
};

export async function recordAction(
  journal: Journal,
  { source, action, detail }: { source: Text; action: Action['action']; detail: Text },
): Promise<void> {
  await table(journal, 'actions').insert({
    name: journal.name,
    created_at: now(journal),
    source: stored(source, (part) => part.slice(0, 100)),
    action,
    detail: stored(detail, (part) => part.slice(0, 500)),
  });
}

export async function latestActions(journal: Journal, limit: number): Promise<Action[]> {
  return rowsOf(journal, 'actions')
    .orderBy('id', 'desc')
    .limit(limit)
    .select({ at: 'created_at' }, 'source', 'action', 'detail');
}
