/** Which refunds would wait for a person. */
import { countUnreported } from '../../cancel/late-payments.ts';
import { watchTermsOf } from '../../cancel/watch-terms.ts';
import { readWatchTerms } from '../../db/journal/late-payments.ts';
import { counted } from '../../lib/wording.ts';
import { readAdoption, unlessUnreadable } from '../adoption.ts';
import { ok, type Subject, type Verdict, warning } from '../checks/check.ts';

export async function checkLatePayments(subject: Subject<'journal' | 'orders'>): Promise<Verdict[]> {
  const { config, journal } = subject;
  if (!config.orders.paid) return [];
  const verdicts: Verdict[] = [];
  if (config.onLatePayment.length > 0) {
    verdicts.push(
      config.orders.reopens
        ? ok('onLatePayment runs by itself, since orders.reopens is set.')
        : warning(
            'onLatePayment runs by itself only for an order that still reads as cancelled. If the payment callback overwrites the status, each refund waits for `late-payments approve`.',
            'If the shop never reopens or honours a cancelled order, set orders.reopens: never. If it always gives it a new time, and nothing else does, set with-new-time.',
          ),
    );
  }

  const { now, state } = await readAdoption(subject);
  const terms = watchTermsOf(config, await readWatchTerms(journal).catch(unlessUnreadable), now);
  const count = state && terms.changed ? await countUnreported(subject, terms, state.watchedAt ?? now) : 0;
  if (count === 0) return verdicts;
  const message = `With this file, ${counted(count, 'cancelled order')} would be reported as paid late, and wait for a person.`;
  return [
    ...verdicts,
    warning(
      message,
      'Check orders.paid, orders.reopens and the time. If they are right, look at each after the start.',
    ),
  ];
}
