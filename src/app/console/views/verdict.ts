/** The top of the page: all is well, or what is wrong and what to do. */

import { type Problem, worded } from '../../../observe/problems/problem.ts';
import { clipped, hrefTo, idFor, orderLink, resumeButton, retryButton, time } from './controls.ts';
import { type Html, html } from './html.ts';
import { causeId, openCause } from './letters.ts';
import type { Frame, View } from './view.ts';

const IN_SIGHT = 4;
const AT_MOST = 30;

export function headline({ status, words }: View): string {
  return status.healthy ? words.verdict.healthy : words.verdict.problems(status.problems.length);
}

export function verdict(view: View): Html {
  const { status, words } = view;
  const { cancelled, latenessP99Ms: p99 } = status.lastHour;
  const problems = status.problems.map((one) => problem(view, one));
  return html`<section class="verdict ${status.problems[0]?.level ?? 'good'}">
    <div class="heading">
      <h1>${headline(view)}</h1>
      <span class="quiet">${words.verdict.asOf} ${time(status.now)}</span>
    </div>
    <p>${words.verdict.lastHour(cancelled, p99 === null ? null : words.duration(p99))}</p>
    ${problemList(view, problems)}
  </section>
  ${status.notices.length > 0 && html`<section class="verdict notice"><ul>${status.notices.map((one) => problem(view, one))}</ul></section>`}`;
}

export function problemList({ words }: Frame, items: Html[]): Html {
  const more = items.slice(IN_SIGHT, AT_MOST);
  return html`${items.length > 0 && html`<ul>${items.slice(0, IN_SIGHT)}</ul>`}
    ${more.length > 0 && html`<details id="more"><summary>${words.verdict.more(more.length)}</summary><ul>${more}</ul></details>`}`;
}

/** The verdict when there are no figures to give one from. */
export function trouble({ title, advice }: { title: string; advice: string }, error?: string): Html {
  return html`<section class="verdict critical" role="alert">
    <div class="heading"><h1>${title}</h1></div>
    <p>${prose(advice)}</p>
    ${error && html`<pre>${error}</pre>`}
  </section>`;
}

/** Shows what is in backticks as code. */
export function prose(text: string): Html {
  return html`${text.split('`').map((part, index) => (index % 2 ? html`<code>${part}</code>` : part))}`;
}

function problem(view: View, one: Problem): Html {
  const { title, detail, advice } = worded(one, view.words);
  return html`<li id="${idFor(one.key)}" class="${one.level}">
    <div>
      <h2>${title}</h2>
      <p class="quiet">${clipped(detail, 400)}</p>
      ${'orderIds' in one.trouble && html`<p class="links">${view.words.order.lookUp} ${one.trouble.orderIds.map((id) => orderLink(view, id))}</p>`}
      <p>${prose(advice)}</p>
    </div>
    ${remedy(view, one)}
  </li>`;
}

function remedy(view: View, { trouble }: Problem): Html | undefined {
  const { words } = view;
  if (trouble.kind === 'paused') return resumeButton(view, trouble.step);
  if (trouble.kind === 'recovered' || trouble.kind === 'failing')
    return retryButton(view, trouble.step, trouble.kind === 'recovered');
  if (trouble.kind === 'late-payments' || trouble.kind === 'refunded')
    return html`<a class="button" href="#late">${words.late.show}</a>`;
  if (trouble.kind !== 'dead-letters') return undefined;
  return html`<a class="button" href="${hrefTo(view, openCause(trouble), causeId(trouble))}">${words.letters.show}</a>`;
}
