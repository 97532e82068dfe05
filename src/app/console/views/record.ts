/** Who is running, and who did what. */

import type { WorkerStatus } from '../../../ops/status.ts';
import { ago, clipped, tag, time } from './controls.ts';
import { type Content, type Html, html } from './html.ts';
import type { View } from './view.ts';

export function workers(view: View): Html {
  const { status, words } = view;
  const row = (worker: WorkerStatus, mark: Content, when: Html): Html => html`<li>
    <span><span class="id">${worker.host}:${worker.pid}</span> ${mark}</span>
    <span class="quiet">${words.workers.runs(worker.version, worker.mapping)} · ${when}</span>
  </li>`;
  return list('workers', words.workers, [
    ...status.workers.map((one) =>
      row(
        one,
        one.runsTriggers && tag('plain', words.workers.runsTriggers),
        html`${words.workers.started} ${ago(view, one.startedAt)}`,
      ),
    ),
    ...status.lostWorkers.map((one) =>
      row(one, tag('critical', words.workers.lost), html`${words.workers.lastHeard} ${ago(view, one.seenAt)}`),
    ),
  ]);
}

export function actionRecord({ status, words }: View): Html {
  const rows = status.actions.map(
    ({ at, source, action, detail }) => html`<li>
      <span><b>${words.actions.names[action]}</b> ${clipped(detail)}</span>
      <span class="quiet">${source} · ${time(at)}</span>
    </li>`,
  );
  return list('actions', words.actions, rows);
}

function list(id: string, { title, none }: { title: string; none: string }, rows: Html[]): Html {
  return html`<section id="${id}">
    <div class="heading"><h2>${title}</h2></div>
    ${rows.length > 0 ? html`<ul class="card rows">${rows}</ul>` : html`<p class="card quiet">${none}</p>`}
  </section>`;
}
