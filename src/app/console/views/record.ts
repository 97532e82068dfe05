/** Who is running, and who did what. */
import { ago, clipped, tag, time } from './controls.ts';
import { type Html, html } from './html.ts';
import type { View } from './view.ts';

export function workers(view: View): Html {
  const { status, words } = view;
  const rows = status.workers.map(
    ({ host, pid, startedAt, runsTriggers }) => html`<li>
      <span><span class="id">${host}:${pid}</span> ${runsTriggers && tag('plain', words.workers.runsTriggers)}</span>
      <span class="quiet">${words.workers.started} ${ago(view, startedAt)}</span>
    </li>`,
  );
  return list('workers', words.workers, rows);
}

export function actionRecord({ status, words }: View): Html {
  const rows = status.actions.map(
    ({ at, source, action, detail }) => html`<li>
      <span><b>${words.actions.names[action]}</b> ${detail === 'everything' ? words.actions.everything : clipped(detail)}</span>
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
