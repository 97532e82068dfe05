/** Each step, in the order that an order passes through them. */
import type { StepStatus } from '../../../ops/status.ts';
import { ago, button, resumeButton, section, tag } from './controls.ts';
import { type Html, html } from './html.ts';
import type { View } from './view.ts';

export function steps(view: View): Html {
  const { status, words } = view;
  const { step, state, waiting, failing, deadLetters, successes } = words.steps.columns;
  const everything = status.paused
    ? resumeButton(view)
    : button({ action: 'pause', body: {}, label: words.steps.pauseAll, confirm: words.confirm.pauseAll });
  const table = html`<div class="card"><table>
    <thead><tr>
      <th>${step}</th><th>${state}</th>
      ${[waiting, failing, deadLetters].map((name) => html`<th class="number">${name}</th>`)}
      <th>${successes}</th><td></td>
    </tr></thead>
    <tbody>${status.steps.map((one) => row(view, one))}</tbody>
  </table></div>`;
  return section('steps', words.steps.title, everything, table);
}

function row(view: View, step: StepStatus): Html {
  const { words } = view;
  const { name, paused } = step;
  const { columns } = words.steps;
  const { missingTargets } = view.status.lastHour;
  const counts = (['waiting', 'failing', 'deadLetters'] as const).map(
    (key) =>
      html`<td class="number ${step[key] === 0 && 'quiet'}" data-label="${columns[key]}">${words.number(step[key])}</td>`,
  );
  const successes = Object.entries(step.successesByAttempt).map(
    ([attempt, count]) =>
      html`<span class="success"><span class="quiet">${words.steps.attempt(attempt)}</span> ${words.number(count)}</span> `,
  );
  const reminders = view.status.reminders
    .filter((one) => one.name === name)
    .map(({ sent, dropped, paid }) =>
      words.steps.reminders(words.number(sent), words.number(dropped), paid === null ? undefined : words.number(paid)),
    );
  const missing = Object.hasOwn(missingTargets, name) ? Number(missingTargets[name]) : 0;
  const toggle = paused
    ? paused.step === name && resumeButton(view, name)
    : button({ action: 'pause', body: { step: name }, label: words.steps.pause, confirm: words.confirm.pause(name) });
  return html`<tr>
    <th scope="row">${name}</th><td class="state">${stateOf(view, step)} ${missing > 0 && tag('warning', words.steps.missing(words.number(missing)))}</td>${counts}
    <td class="successes" data-label="${columns.successes}">${reminders[0] ? reminders : successes.length > 0 ? successes : html`<span class="quiet">–</span>`}</td>
    <td class="toggle">${!view.status.paused && toggle}</td>
  </tr>`;
}

function stateOf(view: View, { name, state, paused }: StepStatus): Html {
  const { states, stoppedBy } = view.words.steps;
  if (paused && paused.step !== name) return tag('warning', stoppedBy(paused.step));
  const critical = ['breaker', 'brake', 'stopped', 'outage'].includes(state);
  return html`${tag(state === 'running' ? 'good' : critical ? 'critical' : 'warning', states[state])}
    ${paused && html`<span class="quiet">${ago(view, paused.since)}${paused.channel && ` · ${paused.channel}`}</span>`}`;
}
