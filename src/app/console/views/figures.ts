/** Whether orders are being cancelled, and on time. */
import { TRIGGERS } from '../../../db/journal/entries.ts';
import { type Point, RANGES } from '../../../ops/charts.ts';
import { ago, hrefTo, section } from './controls.ts';
import { type Content, type Html, html } from './html.ts';
import { linearScale, plot, timeScale } from './plot.ts';
import type { View } from './view.ts';

export function figures(view: View): Html {
  const { words, charts } = view;
  const ranges = RANGES.map(
    (range) =>
      html`<a href="${hrefTo(view, { range })}" aria-current="${String(range === charts.range)}">${words.figures.ranges[range]}</a>`,
  );
  const cards = html`<div class="figures">${[cancellations, lateness, backlog, triggers].map((card) => card(view))}</div>`;
  return section('figures', words.figures.title, html`<nav class="ranges">${ranges}</nav>`, cards);
}

function figure(title: string, value: Content, note: Content, drawing: Content): Html {
  return html`<figure class="card">
    <figcaption><h3>${title}</h3><strong>${value}</strong><span class="quiet">${note}</span></figcaption>${drawing}
  </figure>`;
}

function highest({ charts }: View, value: (point: Point) => number | null): number {
  return Math.max(...charts.points.map((point) => value(point) ?? 0));
}

function cancellations(view: View): Html {
  const { words, charts } = view;
  const name = words.figures.cancelled;
  const value = (point: Point): number => point.cancelled;
  const scale = linearScale(highest(view, value), words.number);
  const drawing = plot(charts, scale, [{ name, shape: 'bars', tone: 'main', value }]);
  return figure(name, words.number(charts.cancelled), words.figures.barIs(words.duration(charts.periodMs)), drawing);
}

function lateness(view: View): Html {
  const { words, charts } = view;
  const within = (ms: number | null): string => (ms === null ? '–' : `≤ ${words.duration(ms)}`);
  const p99 = (point: Point): number | null => point.latenessP99Ms;
  const drawing = plot(charts, timeScale(highest(view, p99), words.duration), [
    { name: words.figures.nearlyAll, shape: 'line', tone: 'second', value: p99 },
    { name: words.figures.half, shape: 'line', tone: 'main', value: (point) => point.latenessP50Ms },
  ]);
  const value = html`${within(charts.latenessP99Ms)} <small class="key second">${words.figures.nearlyAll}</small>`;
  const note = html`${within(charts.latenessP50Ms)} <small class="key main">${words.figures.half}</small>`;
  const axis = html`<p class="quiet axis">${words.figures.logAxis}</p>`;
  return figure(words.figures.lateness, value, note, [drawing, axis]);
}

function backlog(view: View): Html {
  const { words, charts } = view;
  const { at, overdue } = view.status.scan;
  const name = words.figures.overdue;
  const value = (point: Point): number | null => point.overdue;
  const scale = linearScale(highest(view, value), words.number);
  const drawing = plot(charts, scale, [{ name, shape: 'line', tone: 'main', value }]);
  return at === null
    ? figure(name, '–', words.figures.noScan, drawing)
    : figure(name, words.number(overdue), html`${words.figures.lastScan} ${ago(view, at)}`, drawing);
}

function triggers({ words, charts: { byTrigger, cancelled } }: View): Html {
  const shown = TRIGGERS.filter((trigger) => byTrigger[trigger] || ['event', 'wheel', 'scan'].includes(trigger));
  const rows = shown.map((trigger) => {
    const count = byTrigger[trigger] ?? 0;
    const name = words.triggers[trigger];
    return html`<li>
      <span>${name}</span><b>${words.number(count)}</b>
      <progress value="${count}" max="${Math.max(1, cancelled)}" aria-label="${name}"></progress>
    </li>`;
  });
  return html`<figure class="card">
    <figcaption><h3>${words.figures.foundBy}</h3></figcaption><ul class="shares">${rows}</ul>
  </figure>`;
}
