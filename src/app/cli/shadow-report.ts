import { counted, formatDuration } from '../../lib/wording.ts';
import { type ShadowReport, shadowReport, type Tally } from '../../ops/shadow/report.ts';
import { plain, sampleOf, styled } from './output.ts';
import { type Session, withTables } from './session.ts';
import { reportEach } from './several.ts';

export function showShadowReport(session: Session): Promise<void> {
  return reportEach(session, (config) => withTables(config, shadowReport), describe);
}

function describe(report: ShadowReport): string[] {
  const { since, orders, agreed, paidAfterwards, neverClosed, closedByShopOnly } = report;
  const numbers = new Map(Object.entries(report.numbers));
  function line(colour: 'green' | 'yellow' | 'red', title: string, { count, sample }: Tally, advice: string): string[] {
    if (count === 0) return ['', `${title}: none`];
    const names = sample.map((id) => numbers.get(id) ?? id);
    return [
      '',
      styled(colour, `${title}: ${counted(count, 'order')}`),
      `  ${plain(sampleOf(names, count))}`,
      `  ${advice}`,
    ];
  }
  const [median, most] = [agreed.medianSoonerMs, agreed.mostSoonerMs].map((ms) => formatDuration(ms ?? 0));
  return [
    `The shadow has watched ${counted(orders, 'order')} since ${since}.`,
    ...line('green', 'Both agree', agreed, `The worker would have been ${median} sooner, and ${most} at most.`),
    ...line(
      'red',
      'The worker would have cancelled, and the order was paid afterwards',
      paidAfterwards,
      `To spare them all, set orders.grace: ${(paidAfterwards.graceMs ?? 0) / 1000}s`,
    ),
    ...line(
      'yellow',
      'The worker would have cancelled, and the shop never did',
      neverClosed,
      `Check orders.unpaid and the timeout.${neverClosed.recent > 0 ? ` The shop may yet close ${neverClosed.recent}.` : ''}`,
    ),
    ...line(
      'yellow',
      'The shop closed it, and the worker would not have',
      closedByShopOnly,
      "Buyers' own cancellations are among these. For the others, check orders.unpaid and the timeout.",
    ),
  ];
}
