/**
 * The one way in which work is stopped. An operator pauses until they resume, a step's breaker until a probe succeeds,
 * and a brake for as long as there is evidence that going on would do harm.
 */
import { type Journal, now, rowsOf, table } from './journal.ts';

/** The step name under which everything is paused. */
export const EVERYTHING = '*';

export type Pause = {
  step: string;
  by: 'operator' | 'breaker' | 'brake';
  /** A brake's cause, or the lane of the one payment channel whose breaker has opened. */
  cause: string;
  reason: string;
  pausedAt: number;
  probeAt: number;
};

export async function readPauses(journal: Journal): Promise<Pause[]> {
  return rowsOf(journal, 'pauses')
    .whereNotNull('paused_by')
    .select('step', 'cause', 'reason', { by: 'paused_by', pausedAt: 'paused_at', probeAt: 'probe_at' });
}

/** The pauses that stop work which passes through these steps, in this lane. */
export async function pausesOver(journal: Journal, steps: string[], lane?: string): Promise<Pause[]> {
  return (await readPauses(journal)).filter(
    (pause) =>
      (pause.step === EVERYTHING || steps.includes(pause.step)) &&
      (pause.by !== 'breaker' || !pause.cause || pause.cause === lane) &&
      !holdsSomeOrders(pause),
  );
}

/** The brake on a `restore` that is not proven holds back only the orders for which it finds nothing. */
export function holdsSomeOrders({ cause }: Pause): boolean {
  return cause === 'missing-targets';
}

/** An operator's pause replaces a breaker's, and never the other way round. Returns whether it is new. */
export async function pauseStep(journal: Journal, pause: Omit<Pause, 'pausedAt'>): Promise<boolean> {
  const { step, cause, by, reason, probeAt } = pause;
  await table(journal, 'pauses').insert({ name: journal.name, step, cause }).onConflict().merge(['step']);
  const paused: number = await rowsOf(journal, 'pauses')
    .where({ step, cause })
    .whereRaw("(paused_by IS NULL OR paused_by = 'breaker' AND ? = 'operator')", [by])
    .update({ paused_by: by, reason, paused_at: now(journal), probe_at: probeAt });
  return paused > 0;
}

/** Returns how many steps it resumed. */
export async function resumeSteps(
  journal: Journal,
  which: { step?: string; cause?: string; paused_by?: 'breaker' },
): Promise<number> {
  return rowsOf(journal, 'pauses')
    .where(which)
    .whereNotNull('paused_by')
    .update({ paused_by: null, reason: null, resumed_at: now(journal) });
}

export async function resumedAt(journal: Journal, which: { step: string; cause: string }): Promise<number> {
  const [at]: number[] = await rowsOf(journal, 'pauses').where(which).pluck('resumed_at');
  return at ?? 0;
}

/** Returns whether it moved. Of several workers that move it from the same time, one wins. */
export async function moveProbe(
  journal: Journal,
  which: { step?: string; cause?: string; probe_at?: number },
  to: number,
): Promise<boolean> {
  return (await rowsOf(journal, 'pauses').where(which).where({ paused_by: 'breaker' }).update({ probe_at: to })) > 0;
}
