/** A machine's speed drifts by more than a target's margin. So the sides take turns, and each figure is a median. */
import { quantile } from './quantiles.ts';
import { format } from './report/report.ts';

const ROUNDS = 3;

export async function inTurns<Side, Run>(sides: Side[], run: (side: Side) => Promise<Run>): Promise<Map<Side, Run[]>> {
  const bySide = new Map(sides.map((side): [Side, Run[]] => [side, []]));
  for (let round = 0; round < ROUNDS; round++) for (const [side, runs] of bySide) runs.push(await run(side));
  return bySide;
}

/** The median of one figure. NaN if `--only` left its side out. */
export function middle<Run>(runs: Run[] | undefined, figure: (run: Run) => number | undefined): number {
  return quantile(runs?.map((run) => figure(run) ?? Number.NaN) ?? [], 0.5);
}

/** The lowest and the highest figure, where there were several runs. */
export function spread(figures: number[], digits = 0): string | null {
  if (figures.length < 2) return null;
  return `${format(Math.min(...figures), digits)} to ${format(Math.max(...figures), digits)}`;
}
