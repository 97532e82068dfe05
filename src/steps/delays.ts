import { type Config, outsideSteps } from '../config/config.ts';
import { SECOND } from '../lib/time/units.ts';
import type { Delays } from './backoff.ts';

const SAMPLES = 500;
/** Below this, a retry would only meet the same trouble again. */
const SHORTEST_MS = 50;

/** Each step's retry delays. `adaptive` ones follow how long this worker has seen the step take. */
export class RetryDelays {
  private readonly durations = new Map<string, number[]>();

  constructor(private readonly config: Config) {}

  observe(step: string, ms: number): void {
    const durations = this.durations.get(step) ?? [];
    if (durations.push(ms) > SAMPLES) durations.shift();
    this.durations.set(step, durations);
  }

  of(step: string): Delays {
    const { sqlSteps, retry } = this.config;
    const { fast, slow } =
      [...sqlSteps, ...outsideSteps(this.config)].find(({ name }) => name === step)?.retry ?? retry;
    return { fast: fast === 'adaptive' ? this.adapted(step) : fast, slow };
  }

  p99(step: string): number | undefined {
    const durations = (this.durations.get(step) ?? []).toSorted((a, b) => a - b);
    return durations[Math.ceil(durations.length * 0.99) - 1];
  }

  private adapted(step: string): number[] {
    const p99 = this.p99(step);
    const first = p99 === undefined ? SECOND : Math.max(2 * p99, SHORTEST_MS);
    return [first, 2 * first, 4 * first];
  }
}
