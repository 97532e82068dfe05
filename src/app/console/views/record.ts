/** Who is running, and who did what. */

import type { WorkerStatus } from '../../../ops/status.ts';
import { ago, clipped, section, tag, time } from './controls.ts';
import { type Content, type Html, html } from './html.ts';
import type { View } from './view.ts';

export function workers(view: View): Html {
  const { status } = view;
  const says = view.words.workers;
  const row = (worker: WorkerStatus, mark: Content, event: string, at: string): Html => html`<li>
    <span><span class="id">${worker.host}:${worker.pid}</span> ${mark}</span>
    <span class="quiet">${says.runs(worker.version, worker.mapping)} · ${event} ${ago(view, at)}</span>
  </li>`;
  return list('workers', says, [
    ...status.workers.map((one) =>
      row(one, one.runsTriggers && tag('plain', says.runsTriggers), says.started, one.startedAt),
    ),
    ...status.lostWorkers.map((one) => row(one, tag('critical', says.lost), says.lastHeard, one.seenAt)),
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
  const content = rows.length > 0 ? html`<ul class="card rows">${rows}</ul>` : html`<p class="card quiet">${none}</p>`;
  return section(id, title, undefined, content);
}
