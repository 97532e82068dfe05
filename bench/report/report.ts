/** What a scenario finds, in the one shape that the terminal, results.json, the page and the chart all use. */

/** `over` is a lower bound. */
export type Cell = number | { over: number } | string | null;
/** With `better`, a peer that beats the worker in this column is named. */
export type Column = { label: string; digits?: number; better?: 'lower' | 'higher'; chart?: string };
export type Row = { label: string; cells: Cell[]; floor?: boolean };
export type Table = { title: string; columns: Column[]; rows: Row[] };
export type Target = { target: string; measured: string; held: boolean };
export type Report = { tables: Table[]; targets: Target[] };

export const PRODUCT = 'order-timeout';

export function valueOf(cell: Cell | undefined): number | undefined {
  if (typeof cell === 'number') return cell;
  return typeof cell === 'object' ? cell?.over : undefined;
}

export function format(cell: Cell | undefined, digits = 0): string {
  if (typeof cell === 'string') return cell;
  const text = valueOf(cell)?.toLocaleString('en', { minimumFractionDigits: digits, maximumFractionDigits: digits });
  if (text === undefined) return '–';
  return typeof cell === 'number' ? text : `> ${text}`;
}

/** No target if `--only` left out what it needs. A lower bound meets none. */
export function target(
  what: string,
  cell: Cell | undefined,
  bound: 'at most' | 'under' | 'at least',
  limit: number,
  unit = '',
): Target[] {
  if (cell === undefined || Number.isNaN(cell)) return [];
  const held =
    typeof cell === 'number' && { 'at most': cell <= limit, under: cell < limit, 'at least': cell >= limit }[bound];
  const measured = format(cell, limit > 0 && limit < 100 ? (limit < 2 ? 2 : 1) : 0) + (cell === null ? '' : unit);
  return [{ target: `${what}: ${bound} ${limit.toLocaleString('en')}${unit}`, measured, held }];
}

export function textRows({ columns, rows }: Table): string[][] {
  return rows.map(({ label, cells }) => [label, ...cells.map((cell, index) => format(cell, columns[index]?.digits))]);
}

/** One line for each column in which a peer beats the worker. */
export function peerWins({ columns, rows }: Table): string[] {
  const own = rows.find(({ label }) => label === PRODUCT);
  return columns.flatMap(({ label, digits, better }, index) => {
    const ours = own?.cells[index];
    const bar = valueOf(ours);
    if (!better || bar === undefined) return [];
    const winners = rows.flatMap((row) => {
      const cell = row.cells[index];
      const isPeer = !row.floor && !row.label.startsWith(PRODUCT);
      if (!isPeer || typeof cell !== 'number' || format(cell, digits) === format(ours, digits)) return [];
      return (better === 'lower' ? cell < bar : cell > bar) ? [`${row.label} (${format(cell, digits)})`] : [];
    });
    return winners.length > 0 ? [`${label}: ${winners.join('; ')}, against ${format(ours, digits)}.`] : [];
  });
}
