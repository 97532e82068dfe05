/** The order that was looked up. */
import type { EntryView, Explanation, Verdict } from '../../../ops/explain.ts';
import { hrefTo, tag, time } from './controls.ts';
import { type Content, type Html, html } from './html.ts';
import { letterFooter } from './letters.ts';
import { attemptEvents, requestOf, timeline } from './timeline.ts';
import type { View } from './view.ts';

const TONES: Partial<Record<Verdict, 'good' | 'warning' | 'critical'>> = {
  cancelled: 'good',
  paused: 'warning',
  waiting: 'warning',
  suspect: 'warning',
  'before-adoption': 'warning',
  'paid-late': 'critical',
  'dead-letter': 'critical',
  'no-worker': 'critical',
};

export function orderStory(view: View): Content {
  const { words, order } = view;
  if (!order) return undefined;
  const failed = 'failure' in order;
  return html`<section id="order" class="card">
    <div class="heading">
      <h2>${words.order.title} <span class="id">${order.orderId}</span>
        ${!failed && tag(TONES[order.verdict] ?? 'plain', words.order.verdicts[order.verdict])}</h2>
      <a href="${hrefTo(view, { order: undefined })}">${words.close}</a>
    </div>
    ${failed ? html`<p>${words.order.unreadable}</p><pre>${order.failure}</pre>` : story(view, order)}
  </section>`;
}

function story(view: View, explanation: Explanation): Html {
  const { words } = view;
  const { orderId, order, keyEndsInMs, entries } = explanation;
  return html`<p>${words.order.summary(explanation)}</p>
    ${!!order?.unpaid && order.deadline !== null && html`<p class="quiet">${words.order.deadline} ${time(order.deadline)}</p>`}
    ${keyEndsInMs !== null && html`<p class="quiet">${words.order.keyEnds(words.duration(keyEndsInMs))}</p>`}
    ${entries.map((entry) => html`<div class="entry">${entryStory(view, entry)} ${letterFooter(view, entry, orderId)}</div>`)}`;
}

function entryStory({ words }: View, entry: EntryView): Html {
  const { kind, deadline, createdAt, cancelledAt, nextAttemptAt, foundBy, payment, step, note } = entry;
  const late = kind === 'late_payment';
  const events = [
    !late && { at: deadline, what: words.order.deadline },
    { at: createdAt, what: late ? words.order.foundPaid : words.order.foundBy(words.triggers[foundBy].name) },
    cancelledAt !== null && { at: cancelledAt, what: words.order.cancelled(payment) },
    ...attemptEvents(words, entry.history),
    nextAttemptAt !== null && { at: nextAttemptAt, what: words.order.nextAttempt(step ?? '') },
  ].filter((event) => event !== false);
  return html`${timeline(events)} ${note && html`<p class="answer">${note}</p>`} ${requestOf(words, entry.request)}`;
}
