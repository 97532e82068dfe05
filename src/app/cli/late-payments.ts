import { commandFor } from '../../config/config.ts';
import type { Resolution } from '../../db/journal/entries.ts';
import { describeRow } from '../../lib/wording.ts';
import { approveLatePayment, type LatePayment, listLatePayments, resolveLatePayment } from '../../ops/late-payments.ts';
import { requireId } from '../../ops/look-up.ts';
import { ago, plain, table } from './output.ts';
import { type Session, SOURCE, withJournal, withTables } from './session.ts';
import { mappingWith, reportEach } from './several.ts';

export function listPayments(session: Session, options: { after?: number }): Promise<void> {
  return reportEach(
    session,
    (config) => withJournal(config, (context) => listLatePayments(context, options)),
    ({ items, next }, _several, config) => [
      items.length === 0
        ? 'No late payment is open.'
        : table(['Order', 'Found', 'Waits for', 'Fields'], items.map(row)),
      items.length > 0 &&
        'Do not refund one that waits for a step. `order-timeout explain <order>` says what to do about each.',
      items.some(({ approvable }) => approvable) &&
        `To run onLatePayment for one that waits for a person: ${session.suggest(commandFor(config, 'late-payments approve <order>'))}`,
      next !== null && `There are more: add --after ${next}`,
    ],
  );
}

function row({ orderId, foundAt, state, step, unsure, refunded, fields }: LatePayment): string[] {
  const waitsFor = `${step ?? 'a person'}${state === 'dead' ? ' (dead letter)' : ''}`;
  const notes = [waitsFor, unsure && 'may have been reopened', refunded && 'refunded, do not ship'];
  return [orderId, ago(foundAt), notes.filter(Boolean).join('; '), plain(describeRow(fields), 100)];
}

export async function approvePayment(session: Session, order: string): Promise<void> {
  const result = await withTables(await mappingWith(session, order), async (context) =>
    approveLatePayment(context, await requireId(context, order), SOURCE),
  );
  session.report(result, ({ orderId, steps }) => [
    `A worker will run ${plain(steps.join(', '))} for order ${plain(orderId)}.`,
  ]);
}

export async function resolvePayment(session: Session, order: string, as: Resolution): Promise<void> {
  const result = await withTables(await mappingWith(session, order), async (context) =>
    resolveLatePayment(context, await requireId(context, order), as, SOURCE),
  );
  session.report(result, ({ orderId }) => [`Order ${plain(orderId)} is recorded as ${as}.`]);
}
