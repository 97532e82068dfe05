/** The order that was looked up. */

import { describeRow } from '../../../lib/wording.ts';
import type { EntryView, Explanation } from '../../../ops/explain.ts';
import type { Verdict } from '../../../ops/report.ts';
import { button, hrefTo, orderLink, resumeButton, retryButton, type Tone, tag, time } from './controls.ts';
import { type Content, type Html, html } from './html.ts';
import { approveButton, resolveButtons } from './late.ts';
import { letterFooter } from './letters.ts';
import { requestOf, timeline } from './timeline.ts';
import type { View } from './view.ts';

const TONES: Partial<Record<Verdict, Tone>> = {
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
        ${!failed && tag(toneOf(order), words.order.verdicts[order.verdict])}</h2>
      <a href="${hrefTo(view, { order: undefined })}">${words.close}</a>
    </div>
    ${failed ? html`<p>${words.order.unreadable}</p><pre>${order.failure}</pre>` : report(view, order)}
  </section>`;
}

/** A late payment that has been dealt with calls for no alarm. */
function toneOf({ verdict, next }: Explanation): Tone {
  return verdict === 'paid-late' && ['nothing', 'no-refund'].includes(next.kind)
    ? 'plain'
    : (TONES[verdict] ?? 'plain');
}

function report(view: View, explanation: Explanation & { job?: string }): Html {
  const { words } = view;
  const { summary, order, next, matches, keyEndsInMs, story, entries, job } = explanation;
  const facts = [
    order &&
      Object.keys(order.columns).length > 0 &&
      html`${words.order.now} <code>${describeRow(order.columns)}</code>`,
    order?.unpaid && order.deadline && html`${words.order.deadline} ${time(order.deadline)}`,
    keyEndsInMs !== null && words.order.keyEnds(words.duration(keyEndsInMs)),
    job && html`<a href="queues/queue/${job}">${words.order.job}</a>`,
  ];
  return html`<p>${summary}</p>
    <p class="links">${matches.map((id) => orderLink(view, id))}</p>
    ${facts.map((fact) => fact && html`<p class="quiet">${fact}</p>`)}
    <div class="heading next"><p><b>${words.order.next}</b> ${words.order.advice[next.kind]}</p>
      <div class="buttons">${extendButtons(view, explanation)} ${nextButtons(view, explanation)}</div></div>
    ${story.length > 0 && html`<div class="entry">${timeline(words, story)} ${entries.map((entry) => footer(view, explanation, entry))}</div>`}`;
}

function nextButtons(view: View, { orderId, next: { kind, step, approvable } }: Explanation): Content {
  if (kind === 'resolve' || kind === 'decide' || kind === 'record')
    return [approvable && approveButton(view, orderId), resolveButtons(view, orderId)];
  if (kind === 'resume' || kind === 'mend') return resumeButton(view, step);
  return kind === 'retry' && step !== undefined && retryButton(view, step);
}

function extendButtons({ words }: View, { verdict, orderId: order, extensionId: id }: Explanation): Content {
  const { takeBack, moreTime } = words.order;
  return [
    id !== null &&
      button({ action: 'undo-extend', body: { order, id }, label: takeBack, confirm: words.confirm.undoExtend(order) }),
    EXTENDABLE.includes(verdict) &&
      button({ action: 'extend', body: { order }, label: moreTime, confirm: words.confirm.extend(order) }),
  ];
}

/** A letter has its buttons only where they are the advice. */
function footer(view: View, { orderId, next }: Explanation, entry: EntryView): Content {
  const { kind } = entry;
  if (kind === 'extension') return undefined;
  const advised = ['replay', 'answer', 'settle'].includes(next.kind);
  return html`${requestOf(view.words, entry.request)} ${letterFooter(view, { ...entry, kind }, orderId, advised ? undefined : [])}`;
}
