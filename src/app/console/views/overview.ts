/** All mappings of a worker that has several. */
import { groupBy } from '../../../lib/lists.ts';
import { worded } from '../../../observe/problems/problem.ts';
import { acrossShards } from '../../../observe/problems.ts';
import { addressOf } from '../requests.ts';
import { clipped, idFor, section, tag } from './controls.ts';
import { type Content, type Html, html } from './html.ts';
import { problemList, prose } from './verdict.ts';
import type { Frame, OverviewLine } from './view.ts';

/** A mapping that has the order which was looked up, or that could not be `asked`. */
export type Holder = { name: string; asked: boolean };

function toneOf({ failure, problems }: OverviewLine): 'good' | 'warning' | 'critical' {
  return failure || problems[0]?.level === 'critical' ? 'critical' : problems[0] ? 'warning' : 'good';
}

export function overviewHeadline({ words }: Frame, lines: OverviewLine[]): string {
  const ailing = lines.filter((line) => toneOf(line) !== 'good').length;
  return ailing > 0 ? words.overview.ailing(ailing, lines.length) : words.verdict.healthy;
}

export function overviewVerdict(frame: Frame, lines: OverviewLine[]): Html {
  const tone = (['critical', 'warning'] as const).find((wanted) => lines.some((line) => toneOf(line) === wanted));
  const items = [...groupBy(lines, ({ file }) => file)].flatMap(([file, own]) => {
    const problems = own[0].name === file ? own[0].problems : acrossShards(own);
    return problems.map((one) => {
      const { title, detail, advice } = worded(one, frame.words);
      const href = addressOf({ name: one.shards?.[0] ?? file });
      return html`<li id="${idFor(file, one.key, one.trouble.kind)}" class="${one.level}"><div>
        <h2><a href="${href}">${file}</a> · ${title}</h2><p class="quiet">${clipped(detail, 500)}</p><p>${prose(advice)}</p>
      </div></li>`;
    });
  });
  return html`<section class="verdict ${tone ?? 'good'}">
    <div class="heading"><h1>${overviewHeadline(frame, lines)}</h1></div><p>${frame.words.overview.choose}</p>
    ${problemList(frame, items)}
  </section>`;
}

/** Mappings with the same to say share a row, so that a server which is down is one row and not dozens. */
export function overview(frame: Frame, lines: OverviewLine[], holders: Holder[]): Html {
  const { words } = frame;
  const said = (line: OverviewLine): string =>
    line.failure ?? [...line.problems, ...line.notices].map((one) => worded(one, words).title).join(' · ');
  const sorted = ['critical', 'warning', 'good'].flatMap((tone) => lines.filter((line) => toneOf(line) === tone));
  const rows = [...groupBy(sorted, said)].map(
    ([text, own]) => html`<li id="${idFor(own[0].name)}"><div>
      <p>${tag(toneOf(own[0]), words.overview.states[toneOf(own[0])])} ${clipped(text)}</p>
      <p class="links">${own.map(({ name }) => html`<a class="id" href="${addressOf({ name })}">${name}</a> `)}</p>
    </div></li>`,
  );
  const list = section('mappings', words.overview.title, undefined, html`<ul class="card rows">${rows}</ul>`);
  return html`${lookedUp(frame, holders)} ${list}`;
}

function lookedUp({ words, place: { order } }: Frame, holders: Holder[]): Content {
  const list = (title: string, asked: boolean): Content => {
    const own = holders.filter((one) => one.asked === asked);
    const links = own.map(({ name }) => html`<a class="id" href="${addressOf({ name, order })}#order">${name}</a> `);
    return own.length > 0 && html`<p class="links">${title} ${links}</p>`;
  };
  return (
    order &&
    html`<section id="order" class="card">
      <h2>${words.order.title} <span class="id">${order}</span></h2>
      ${list(words.overview.foundIn, true) || html`<p>${words.overview.nowhere}</p>`} ${list(words.overview.notAsked, false)}
    </section>`
  );
}
