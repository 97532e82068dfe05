/** A brake is a pause with a cause. Its row stays when it is lifted, to say which harm a person has accepted. */
import { type Journal, now, rowsOf, table } from './journal.ts';

const CAUSES = ['born-overdue', 'moving-time', 'missing-targets', 'not-atomic', 'copy'] as const;
export type BrakeCause = (typeof CAUSES)[number];

/** `basis` stands for the harm, and for the part of the configuration that it speaks against. */
export type BrakeRow = { step: string; cause: BrakeCause; basis: string | null; reason: string | null; holds: boolean };

export async function readBrakes(journal: Journal): Promise<BrakeRow[]> {
  const rows: (BrakeRow & { by: string | null })[] = await rowsOf(journal, 'pauses')
    .whereIn('cause', CAUSES)
    .select('step', 'cause', 'basis', 'reason', { by: 'paused_by' });
  return rows.map(({ by, ...row }) => ({ ...row, holds: by !== null }));
}

/** It holds if it has a `reason`. */
export async function saveBrake(
  journal: Journal,
  { reason, ...brake }: Pick<BrakeRow, 'step' | 'cause' | 'basis'> & { reason?: string },
): Promise<void> {
  const state = { reason: reason ?? null, paused_by: reason ? 'brake' : null, paused_at: now(journal) };
  await table(journal, 'pauses')
    .insert({ name: journal.name, ...brake, ...state })
    .onConflict()
    .merge();
}
