/** A check of the servers or the mapping, and how a list of them is run. */
import type { Shop } from '../../cancel/shop.ts';
import type { Config } from '../../config/config.ts';
import type { Journal } from '../../db/journal/journal.ts';
import type { Order, Orders } from '../../db/shop/orders.ts';
import type { RedisClient } from '../../lib/redis/connect.ts';

/**
 * A warning is something that the worker runs with. A failure stops it, or makes it do the wrong thing.
 * `grants` are statements for an administrator. They are also the first lines of `fix`.
 */
export type Verdict = { level: 'ok' | 'warning' | 'failed'; message: string; fix?: string; grants?: string[] };
export type Finding = { check: string } & Verdict;

export const ok = (message: string): Verdict => ({ level: 'ok', message });
export const warning = (message: string, fix: string): Verdict => ({ level: 'warning', message, fix });
/** Without `fix`, the message holds it. */
export const failed = (message: string, fix?: string): Verdict => ({ level: 'failed', message, fix });

type Parts = { journal: Journal; redis: RedisClient; shop: Shop; orders: Orders; latest: Order[]; setsKeys: boolean };

/** What the checks look at, with at least the parts named. A check may add a part, for those after it. */
export type Subject<Need extends keyof Parts = never> = { config: Config } & Partial<Parts> & Pick<Parts, Need>;

type Run<Given> = (subject: Given, earlier: Finding[]) => Verdict | Verdict[] | Promise<Verdict | Verdict[]>;
export type Check = { name: string; needs: (keyof Parts)[]; after: string[]; run: Run<Subject> };

/** It is left out if a part that it `needs` is missing, or if a check named by `after` has failed. */
export function check<Need extends keyof Parts = never>(
  name: string,
  needs: Need[],
  run: Run<Subject<NoInfer<Need>>>,
  { after = [] }: { after?: string | string[] } = {},
): Check {
  return { name, needs, after: [after].flat(), run: run as Run<Subject> };
}

/** `onError` gives the verdict of a check that throws. Without it, the error ends the run. */
export async function runChecks(
  checks: Check[],
  subject: Subject,
  onError?: (error: unknown) => Verdict,
): Promise<{ findings: Finding[]; complete: boolean }> {
  const findings: Finding[] = [];
  let complete = true;
  for (const { name, needs, after, run } of checks) {
    if (needs.some((part) => !subject[part]) || after.some((earlier) => hasFailed(findings, earlier))) {
      complete = false;
      continue;
    }
    const verdicts = await (async () => run(subject, findings))().catch(onError);
    findings.push(...[verdicts].flat().map((verdict) => ({ check: name, ...verdict })));
  }
  return { findings, complete };
}

export function hasFailed(findings: Finding[], name: string): boolean {
  return findings.some((finding) => finding.check === name && finding.level === 'failed');
}
