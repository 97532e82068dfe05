/** What happened and when, for a dead letter or an order. */
import { PAYMENT_STEP } from '../../../config/config.ts';
import type { Words } from '../../../lib/words/english.ts';
import type { AttemptView } from '../../../ops/dead-letters.ts';
import type { Event } from '../../../ops/story.ts';
import { tag, time } from './controls.ts';
import { type Content, type Html, html } from './html.ts';

export function timeline(words: Words, events: Event[]): Html {
  const items = events.map((event, index) => {
    const what =
      'text' in event ? html`${event.text} ${event.until && time(event.until)}` : attempt(words, event.attempt);
    // What happened in one transaction shares one time.
    const when = event.at !== null && event.at !== events[index - 1]?.at && time(event.at);
    return html`<li>${when}<div>${what}</div></li>`;
  });
  return html`<ol class="timeline">${items}</ol>`;
}

function attempt(words: Words, { step, class: failed, durationMs, answer }: AttemptView): Html {
  const success = step === PAYMENT_STEP ? tag('plain', words.answered) : tag('good', words.succeeded);
  return html`${step} ${failed ? tag('critical', words.classes[failed]) : success}
    <span class="quiet">${words.duration(durationMs)}</span><p class="answer">${answer}</p>`;
}

export function requestOf(words: Words, request: string | null): Content {
  return request !== null && html`<h4>${words.request}</h4><pre>${request}</pre>`;
}
