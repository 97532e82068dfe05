import { ServerTooOld } from '../../db/first-contact.ts';
import { messageOf } from '../../lib/errors.ts';
import { type Finding, failed, type Verdict } from '../checks/check.ts';

/** What the checks have found so far. An error becomes a finding, so it keeps no other check from running. */
export class Checklist {
  readonly findings: Finding[] = [];

  async add(check: string, answer: Verdict | Verdict[] | Promise<Verdict | Verdict[]>): Promise<void> {
    const verdicts = (await this.attempt(check, Promise.resolve(answer))) ?? [];
    this.findings.push(...[verdicts].flat().map((verdict) => ({ check, ...verdict })));
  }

  /** For something that later checks need. If it fails, `check` does, and the result is `undefined`. */
  attempt<Result>(check: string, work: Promise<Result>, fix?: string): Promise<Result | undefined> {
    return work.catch((error: unknown) => {
      if (error instanceof ServerTooOld) throw error;
      this.findings.push({ check, ...failed(messageOf(error), fix) });
      return undefined;
    });
  }

  hasFailed(...checks: string[]): boolean {
    return this.findings.some(({ check, level }) => level === 'failed' && checks.includes(check));
  }
}
