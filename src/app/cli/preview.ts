import type { ColumnChange } from '../../db/shop/trial.ts';
import { counted } from '../../lib/wording.ts';
import type { ShopContext } from '../../ops/context.ts';
import type { Effect } from '../../ops/effects.ts';
import { type OrderPreview, type Preview, preview, previewOrders, type Share } from '../../ops/preview.ts';
import { type Lines, plain, sampleOf, styled, table } from './output.ts';
import { onlyOne, type Session, withShop } from './session.ts';

export async function showPreview(session: Session, ids: string[]): Promise<void> {
  async function show(context: ShopContext): Promise<void> {
    if (ids.length === 0) return session.report(await preview(context), overview);
    session.report({ orders: await previewOrders(context, ids) }, ({ orders }) => [orders.map(story).join('\n\n')]);
  }
  await withShop(onlyOne(await session.configs()), show, { migrated: false });
}

function overview(whole: Preview): Lines {
  const { held, due, waiting, coming, beforeAdoption, adoptedAt, example } = whole;
  return [
    held !== null && styled('yellow', held),
    !whole.keysAsked && styled('yellow', 'Redis did not answer, so orders with live keys are counted as due.'),
    table(
      [],
      [
        [held ? 'Due, but held' : `A ${whole.firstStart ? 'first start' : 'worker'} would cancel now`, share(due)],
        ...(waiting.count > 0 ? [['Due, but with a live key or in the journal', share(waiting)]] : []),
        ['Not due yet', `${share(coming)}${coming.sample[0] ? `; the first at ${coming.sample[0].deadline}` : ''}`],
        ['Left to `order-timeout backfill`', `${counted(beforeAdoption, 'order')}, due before ${adoptedAt}`],
      ],
    ),
    example !== null &&
      `\n${story(example)}\n\nFor any other order: order-timeout preview <id>. To run it and roll back: order-timeout rehearse`,
  ];
}

function share({ count, sample }: Share): string {
  const ids = sample.map(({ orderId }) => orderId);
  return `${counted(count, 'order')}${count > 0 ? `: ${sampleOf(ids, count)}` : ''}`;
}

function story({ orderId, summary, deadline, effects }: OrderPreview): string {
  const heading = `${styled('bold', `Order ${plain(orderId)}.`)} ${plain(summary)}`;
  if (deadline === null) return heading;
  const rows = effects.map((effect) => [effect.step, describe(effect)]);
  return `${heading}\nDeadline: ${deadline}\n${table(['Step', 'What its cancellation does'], rows)}`;
}

function describe(effect: Effect): string {
  switch (effect.kind) {
    case 'row':
      return effect.changes
        ? `${effect.table} ${effect.key}: ${effect.changes.map(change).join(', ')}`
        : `${effect.table} has no row ${effect.key}, so its ${effect.amount} would go nowhere`;
    case 'statement':
      return effect.sql.replace(/\s*\n\s*/g, ' ');
    case 'call':
      return effect.call;
    case 'nothing':
      return 'nothing for this order';
    case 'failure':
      return `would fail: ${effect.error}`;
  }
}

export function change({ column, before, after }: ColumnChange): string {
  return `${column} ${shown(before)} → ${after === undefined ? '(known only when written)' : shown(after)}`;
}

export function shown(value: unknown): string {
  return value === null ? 'NULL' : plain(typeof value === 'string' ? value || "''" : JSON.stringify(value), 40);
}
