import { ServerTooOld } from '../../db/first-contact.ts';
import { messageOf } from '../../lib/errors.ts';
import { type Finding, failed, type Result } from '../checks/check.ts';

/** What the checks have found so far. An error becomes a finding, so it keeps no other check from running. */
export class Checklist {
  readonly findings: Finding[] = [];

  async add(check: string, answer: Result | Result[] | Promise<Result | Result[]>): Promise<void> {
    const results = (await this.attempt(check, Promise.resolve(answer))) ?? [];
    this.findings.push(...[results].flat().map((result) => ({ check, ...result })));
  }

  /** For something that later checks need. If it fails, `check` does, and the result is `undefined`. */
  attempt<Value>(check: string, work: Promise<Value>, fix?: string): Promise<Value | undefined> {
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
