/** The order that was looked up. */

import { describeRow } from '../../../lib/wording.ts';
import { RESOLVING } from '../../../ops/advice.ts';
import type { EntryView, Explanation, Verdict } from '../../../ops/explain.ts';
import { button, hrefTo, orderLink, tag, time } from './controls.ts';
import { type Content, type Html, html } from './html.ts';
import { resolveButtons } from './late.ts';
import { letterFooter } from './letters.ts';
import { attemptEvents, requestOf, timeline } from './timeline.ts';
import { prose } from './verdict.ts';
import type { View } from './view.ts';

const TONES: Partial<Record<Verdict, 'good' | 'warning' | 'critical'>> = {
  cancelled: 'good',
  paused: 'warning',
  waiting: 'warning',
  suspect: 'warning',
  'before-adoption': 'warning',
  ignored: 'warning',
  'paid-late': 'critical',
  'dead-letter': 'critical',
  'no-worker': 'critical',
};

const EXTENDABLE: Verdict[] = ['not-due', 'key-live', 'due', 'waiting', 'paused', 'no-worker'];

export function orderStory(view: View): Content {
  const { words, order } = view;
  if (!order) return undefined;
  const failed = 'failure' in order;
  return html`<section id="order" class="card">
    <div class="heading">
      <h2>${words.order.title} <span class="id">${order.orderId}</span> ${!failed && order.number && html`<span class="id quiet">${order.number}</span>`}
        ${!failed && tag(TONES[order.verdict] ?? 'plain', words.order.verdicts[order.verdict])}</h2>
      <a href="${hrefTo(view, { order: undefined })}">${words.close}</a>
    </div>
    ${failed ? html`<p>${words.order.unreadable}</p><pre>${order.failure}</pre>` : story(view, order)}
  </section>`;
}

function story(view: View, explanation: Explanation & { job?: string }): Html {
  const { words } = view;
  const { orderId, order, next, matches, keyEndsInMs, entries, job } = explanation;
  const facts = [
    order &&
      Object.keys(order.columns).length > 0 &&
      html`${words.order.now} <code>${describeRow(order.columns)}</code>`,
    order?.unpaid && order.deadline && html`${words.order.deadline} ${time(order.deadline)}`,
    keyEndsInMs !== null && words.order.keyEnds(words.duration(keyEndsInMs)),
    job && html`<a href="queues/queue/${job}">${words.order.job}</a>`,
  ];
  const told = entries.map((entry) =>
    entry.kind === 'extension'
      ? timeline([{ at: entry.createdAt, what: html`${words.order.extended} ${time(entry.deadline)}` }])
      : html`${entryStory(view, entry)} ${letterFooter(view, entry, orderId, RESOLVING.includes(next.kind) ? [] : undefined)}`,
  );
  return html`<p>${words.order.summary(explanation)}</p>
    <p class="links">${matches.map((id) => orderLink(view, id))}</p>
    ${facts.map((fact) => fact && html`<p class="quiet">${fact}</p>`)}
    <div class="heading next"><p><b>${words.order.next}</b> ${prose(words.order.advice[next.kind])}</p>
      <div class="buttons">${EXTENDABLE.includes(explanation.verdict) && extendButtons(view, explanation)} ${RESOLVING.includes(next.kind) && resolveButtons(view, orderId)}</div></div>
    ${told.map((entry) => html`<div class="entry">${entry}</div>`)}`;
}

function extendButtons({ words }: View, { orderId: order, extensionId: id }: Explanation): Content {
  return [
    id !== null &&
      button({
        action: 'undo-extend',
        body: { order, id },
        label: words.order.takeBack,
        confirm: words.confirm.undoExtend(order),
      }),
    button({ action: 'extend', body: { order }, label: words.order.moreTime, confirm: words.confirm.extend(order) }),
  ];
}

function entryStory({ words }: View, entry: EntryView): Html {
  const { kind, deadline, createdAt, cancelledAt, nextAttemptAt, foundBy, payment, step, note } = entry;
  const late = kind === 'late_payment';
  const restored = entry.gave.map(
    (one) => html`<p>${words.order.gave(one.step, one.amount, `${one.table ?? ''} ${one.target}`)}</p>`,
  );
  const events = [
    !late && { at: deadline, what: words.order.deadline },
    { at: createdAt, what: late ? words.order.foundPaid : words.order.foundBy(words.triggers[foundBy]) },
    cancelledAt !== null && {
      at: cancelledAt,
      what: html`${words.order.cancelled(payment && words.messages[payment]())} ${restored}`,
    },
    ...attemptEvents(words, entry.history),
    nextAttemptAt !== null && { at: nextAttemptAt, what: words.order.nextAttempt(step ?? '') },
  ].filter((event) => event !== false);
  return html`${timeline(events)} ${note && html`<p class="answer">${note}</p>`} ${requestOf(words, entry.request)}`;
}
