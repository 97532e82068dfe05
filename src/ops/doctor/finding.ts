import { messageOf } from '../../lib/errors.ts';

/** A warning is something that the worker runs with. A failure stops it, or makes it do the wrong thing. */
export type Verdict = { level: 'ok' | 'warning' | 'failed'; message: string; fix?: string };
export type Finding = { check: string } & Verdict;

export const ok = (message: string): Verdict => ({ level: 'ok', message });
export const warning = (message: string, fix: string): Verdict => ({ level: 'warning', message, fix });
/** Without `fix`, the message holds it. */
export const failed = (message: string, fix?: string): Verdict => ({ level: 'failed', message, fix });

/** Gathers findings, so that no check's failure keeps the next from running. */
export class Findings {
  readonly all: Finding[] = [];

  /** Returns whether nothing failed. */
  async check(check: string, run: () => Promise<Verdict | Verdict[]>): Promise<boolean> {
    const verdicts = [await run().catch((error: unknown) => failed(messageOf(error)))].flat();
    for (const verdict of verdicts) this.add(check, verdict);
    return verdicts.every(({ level }) => level !== 'failed');
  }

  /** For what later checks build on. */
  async open<Result>(check: string, opening: Promise<Result>, fix?: string): Promise<Result | undefined> {
    return opening.catch((error: unknown) => {
      this.add(check, failed(messageOf(error), fix));
      return undefined;
    });
  }

  add(check: string, verdict: Verdict): void {
    this.all.push({ check, ...verdict });
  }
}
