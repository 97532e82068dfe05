/**
 * A machine's speed drifts by more than a target's margin. So the two sides of a close ratio take turns, and each is
 * judged by its median run.
 */
import { format } from './report/report.ts';

const ROUNDS = 5;

export type Rounds<Run> = { median: Run; runs: Run[] };

export async function inTurns<Side, Run>(
  sides: Side[],
  run: (side: Side) => Promise<Run>,
  figure: (run: Run) => number,
): Promise<Map<Side, Rounds<Run>>> {
  const bySide = new Map<Side, Rounds<Run>>();
  for (let round = 0; round < ROUNDS; round++) {
    for (const side of sides) {
      const latest = await run(side);
      const runs = [...(bySide.get(side)?.runs ?? []), latest];
      const median = runs.toSorted((a, b) => figure(a) - figure(b))[Math.floor(runs.length / 2)] ?? latest;
      bySide.set(side, { median, runs });
    }
  }
  return bySide;
}

export function once<Run>(run: Run): Rounds<Run> {
  return { median: run, runs: [run] };
}

/** The lowest and the highest figure, where there were several runs. */
export function spread(figures: number[], digits = 0): string | null {
  if (figures.length < 2) return null;
  return `${format(Math.min(...figures), digits)} to ${format(Math.max(...figures), digits)}`;
}
