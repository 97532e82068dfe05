/** A panel of bars for each column marked `chart`. It paints its own background, since a page's theme may not be the system's. */
import { type Cell, format, PRODUCT, type Table, valueOf } from './report.ts';

const WIDTH = 760;
const MARGIN = 24;
const BARS_FROM = 250;
const LONGEST = 400;
const ROW = 26;
/** A bar that would leave the others too short to compare is cut, at this many times the shortest. */
const CUT_AT = 30;

const STYLE = `
  svg { --paper: #fff; --ink: #1f2328; --own: #0969da; --peer: #9aa4af; font: 14px system-ui, sans-serif }
  @media (prefers-color-scheme: dark) { svg { --paper: #0d1117; --ink: #e6edf3; --own: #58a6ff; --peer: #59636e } }
  text { fill: var(--ink) }
  rect { fill: var(--peer) }
  .paper { fill: var(--paper) }
  .own rect { fill: var(--own) }
  .own text, .title { font-weight: 600 }`;

type Bar = { label: string; cell: Cell | undefined; value: number };

export function chart(tables: Table[]): string {
  const marks: string[] = [];
  let y = MARGIN + 12;
  for (const { columns, rows } of tables) {
    for (const [index, { chart: title, better }] of columns.entries()) {
      if (!title) continue;
      marks.push(`<text x="${MARGIN}" y="${y}"><tspan class="title">${title}</tspan> (${better} is better)</text>`);
      const bars = rows
        .filter(({ cells }) => cells[index] !== null)
        .map(({ label, cells }): Bar => ({ label, cell: cells[index], value: valueOf(cells[index]) ?? 0 }));
      const values = bars.map(({ value }) => value);
      const cut = better === 'lower' ? CUT_AT * Math.max(1, Math.min(...values)) : Number.POSITIVE_INFINITY;
      const longest = Math.max(...values.filter((value) => value <= cut), 1);
      const full = values.some((value) => value > cut) ? 1.25 * longest : longest;
      for (const bar of bars) marks.push(draw(bar, full, (y += ROW)));
      y += 2 * ROW;
    }
  }
  const height = y - ROW;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}">
<style>${STYLE}</style>
<rect class="paper" width="100%" height="100%" rx="8"/>
${marks.join('\n')}
</svg>\n`;
}

function draw({ label, cell, value }: Bar, full: number, y: number): string {
  const length = Math.max(2, Math.round(LONGEST * Math.min(value / full, 1)));
  const gap = `<path class="paper" d="M${BARS_FROM + LONGEST - 30} ${y + 5}l8 -20h6l-8 20z"/>`;
  return [
    label === PRODUCT ? '<g class="own">' : '<g>',
    `<text x="${BARS_FROM - 10}" y="${y}" text-anchor="end">${label}</text>`,
    `<rect x="${BARS_FROM}" y="${y - 13}" width="${length}" height="16" rx="2"/>`,
    value > full ? gap : '',
    `<text x="${BARS_FROM + length + 8}" y="${y}">${format(cell).replace('>', '&gt;')}</text></g>`,
  ].join('');
}
