/** A step is paused by an operator, until they resume it, or by its breaker, until a probe succeeds. */
import { type Journal, now, rowsOf, table } from './journal.ts';

/** The step name under which everything is paused. */
export const EVERYTHING = '*';

export type Pause = { step: string; by: 'operator' | 'breaker'; reason: string; pausedAt: number; probeAt: number };

export async function readPauses(journal: Journal): Promise<Pause[]> {
  return rowsOf(journal, 'pauses')
    .whereNotNull('paused_by')
    .select({ step: 'step', by: 'paused_by', reason: 'reason', pausedAt: 'paused_at', probeAt: 'probe_at' });
}

/** The pauses that stop work which passes through these steps. */
export async function pausesOver(journal: Journal, steps: string[]): Promise<Pause[]> {
  return (await readPauses(journal)).filter(({ step }) => step === EVERYTHING || steps.includes(step));
}

/** An operator's pause replaces a breaker's, and never the other way round. */
export async function pauseStep(journal: Journal, pause: Omit<Pause, 'pausedAt'>): Promise<void> {
  const { step, by, reason, probeAt } = pause;
  await table(journal, 'pauses').insert({ name: journal.name, step }).onConflict().merge(['step']);
  await rowsOf(journal, 'pauses')
    .where({ step })
    .whereRaw("(paused_by IS NULL OR paused_by = 'breaker' AND ? = 'operator')", [by])
    .update({ paused_by: by, reason, paused_at: now(journal), probe_at: probeAt });
}

/** Returns how many steps it resumed. */
export async function resumeSteps(journal: Journal, which: { step?: string; paused_by?: 'breaker' }): Promise<number> {
  return rowsOf(journal, 'pauses')
    .where(which)
    .whereNotNull('paused_by')
    .update({ paused_by: null, reason: null, resumed_at: now(journal) });
}

export async function resumedAt(journal: Journal, step: string): Promise<number> {
  const [at]: number[] = await rowsOf(journal, 'pauses').where({ step }).pluck('resumed_at');
  return at ?? 0;
}

/** Returns whether it moved. Of several workers that move it from the same time, one wins. */
export async function moveProbe(
  journal: Journal,
  which: { step?: string; probe_at?: number },
  to: number,
): Promise<boolean> {
  return (await rowsOf(journal, 'pauses').where(which).where({ paused_by: 'breaker' }).update({ probe_at: to })) > 0;
}
