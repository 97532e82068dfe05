/** What happened and when, for a dead letter or an order. */
import { PAYMENT_STEP } from '../../../config/config.ts';
import type { AttemptView } from '../../../ops/dead-letters.ts';
import type { Words } from '../words/english.ts';
import { tag, time } from './controls.ts';
import { type Content, type Html, html } from './html.ts';

export type Event = { at: string; what: Content };

export function timeline(events: Event[]): Html {
  const items = events
    .toSorted((a, b) => Date.parse(a.at) - Date.parse(b.at))
    .map(({ at, what }) => html`<li>${time(at)}<div>${what}</div></li>`);
  return html`<ol class="timeline">${items}</ol>`;
}

export function attemptEvents(words: Words, history: AttemptView[]): Event[] {
  return history.map(({ at, step, class: failed, durationMs, answer }) => ({
    at,
    what: html`${step} ${failed ? tag('critical', words.classes[failed]) : step === PAYMENT_STEP ? tag('plain', words.answered) : tag('good', words.succeeded)}
      <span class="quiet">${words.duration(durationMs)}</span><p class="answer">${answer}</p>`,
  }));
}

export function requestOf(words: Words, request: string | null): Content {
  return request !== null && html`<h4>${words.request}</h4><pre>${request}</pre>`;
}
