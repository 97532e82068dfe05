/** Dead letters: the groups, the page of the group that is open, and the letter that is open in it. */
import type { LetterFilter } from '../../../db/journal/dead-letters.ts';
import type { Words } from '../../../lib/words/english.ts';
import { remedyFor, stillUnpaid } from '../../../observe/problems/steps.ts';
import type { Letter, LetterDetail } from '../../../ops/dead-letters.ts';
import type { Status } from '../../../ops/status.ts';
import type { Place } from '../requests.ts';
import { ago, button, clipped, hrefTo, idFor, orderLink, section, tag } from './controls.ts';
import { type Html, html } from './html.ts';
import { resolveButtons } from './late.ts';
import { requestOf, timeline } from './timeline.ts';
import type { View } from './view.ts';

type Cause = Status['deadLetters']['causes'][number];
type Entry = Pick<LetterDetail, 'id' | 'state' | 'traceId'> & { kind?: keyof Words['order']['kinds'] };

const MAX_CAUSES = 50;

/** An empty filter closes the group. */
export function openCause({ step, reason, class: failureClass }: LetterFilter): Place {
  return { step, reason, class: failureClass, after: undefined, letter: undefined };
}

export function causeId(cause: Pick<Cause, 'step' | 'reason' | 'class'>): string {
  return idFor(cause.step, cause.class, cause.reason);
}

export function deadLetters(view: View): Html {
  const { words } = view;
  const { count, causes, medianAgeMs, p95AgeMs } = view.status.deadLetters;
  const ages =
    medianAgeMs !== null &&
    p95AgeMs !== null &&
    words.letters.ages(count, words.duration(medianAgeMs), words.duration(p95AgeMs));
  const hidden = causes.length - MAX_CAUSES;
  return section('letters', words.letters.title, html`<span class="quiet">${ages}</span>`, [
    count === 0 && html`<p class="card quiet">${words.letters.none}</p>`,
    causes.slice(0, MAX_CAUSES).map((cause) => causeCard(view, cause)),
    hidden > 0 && html`<p class="quiet footnote">${words.letters.moreGroups(hidden)}</p>`,
  ]);
}

function causeCard(view: View, cause: Cause): Html {
  const { words, place } = view;
  const { step, reason, class: failureClass, count } = cause;
  const open = place.step === step && place.reason === reason && place.class === failureClass;
  const which = words.letters.group(count, step, words.reason(reason));
  const remedy = remedyFor(reason);
  const toggle = open ? hrefTo(view, openCause({})) : hrefTo(view, openCause(cause), causeId(cause));
  return html`<article class="card group" id="${causeId(cause)}">
    <div class="heading">
      <h3><b class="count">${words.number(count)}</b> ${step} · ${words.reason(reason)}
        ${tag(failureClass === 'unknown' ? 'warning' : 'critical', words.classes[failureClass])}</h3>
      <div class="buttons">
        <a class="button" href="${toggle}">${open ? words.letters.hide : words.letters.show}</a>
        ${remedy !== 'resolve' && actions(view, { step, reason, class: failureClass }, which, words.letters.all, remedy === 'answer')}
      </div>
    </div>
    ${stillUnpaid(cause) && html`<p>${words.letters.unpaid}</p>`}
    <p class="quiet">${count > 1 ? words.letters.latest : words.order.title} ${orderLink(view, cause.orderId)}</p>
    <p class="answer">${clipped(cause.error)}</p>
    <p class="quiet">${words.letters.oldest} ${ago(view, cause.oldestAt)}</p>
    ${open && page(view, cause)}
  </article>`;
}

function actions(
  { words }: View,
  body: object,
  which: string,
  labels: Words['letters']['one'],
  questions = false,
): Html {
  const confirm = questions ? words.confirm.answer(which) : words.confirm.replay(which);
  return html`${button({ action: 'ignore', body, label: labels.ignore, confirm: words.confirm.ignore(which) })}
    ${button({ action: 'replay', body, label: labels.replay, confirm, primary: !questions })}`;
}

function page(view: View, cause: Cause): Html {
  const { words, place, letters } = view;
  const turn = (after: number | undefined, label: string): Html =>
    html`<a class="button" href="${hrefTo(view, { after, letter: undefined }, causeId(cause))}">${label}</a>`;
  return html`<ul class="rows letters">${letters?.items.map((letter) => row(view, letter))}</ul>
    <div class="buttons">
      ${place.after !== undefined && turn(undefined, words.letters.first)}
      ${!!letters?.next && turn(letters.next, words.letters.next)}
    </div>`;
}

function row(view: View, letter: Letter): Html {
  const { words } = view;
  const { id, orderId, attempts, diedAt } = letter;
  const detail = view.letter?.id === id && view.letter;
  return html`<li id="letter-${id}">
    <span>${words.order.title} ${orderLink(view, orderId)} ${stillUnpaid(letter) && tag('warning', words.letters.holdsStock)}</span>
    <span class="quiet">${words.letters.attempts(attempts)} · ${ago(view, diedAt)}</span>
    <a href="${hrefTo(view, { letter: detail ? undefined : id })}">${detail ? words.close : words.letters.read}</a>
    ${detail && opened(view, detail)}
  </li>`;
}

function opened(view: View, letter: LetterDetail): Html {
  const { words } = view;
  const events = letter.history.map((attempt) => ({ at: attempt.at, attempt }));
  // A letter that was parked without an attempt has only its error to show.
  const told = letter.history.some(({ answer }) => answer === letter.error);
  return html`<div class="letter">
    ${!told && html`<p class="answer">${letter.error}</p>`}
    ${timeline(words, events)} ${requestOf(words, letter.request)}
    ${letterFooter(view, letter, letter.orderId, remedyFor(letter.reason) === 'resolve' ? resolveButtons(view, letter.orderId) : undefined)}
  </div>`;
}

/** An entry's ids and, while it is a dead letter, what can be done with it. */
export function letterFooter(view: View, { id, kind, state, traceId }: Entry, orderId: string, instead?: Html[]): Html {
  const { words } = view;
  const buttons = instead ?? actions(view, { id }, words.letters.ofOrder(orderId), words.letters.one);
  return html`<div class="heading">
    <span class="quiet">${kind && `${words.order.kinds[kind]} · `}${words.states[state]} ${state === 'dead' && id} · ${words.traceId} <code>${traceId}</code></span>
    ${state === 'dead' && html`<div class="buttons">${buttons}</div>`}
  </div>`;
}
