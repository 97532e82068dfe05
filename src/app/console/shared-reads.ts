/** A short-lived cache, so that MySQL gets each query once however many tabs and scrapers ask. */
import { Failure } from '../../lib/failure.ts';
import { SECOND } from '../../lib/time/units.ts';
import { settlesWithin } from '../../lib/time/wait.ts';

const MIN_REST = 2 * SECOND;
const MAX_REST = 15 * SECOND;
/** A slow query is cached for longer, so that it keeps a connection busy a tenth of the time at most. */
const REST_PER_WORK = 9;
/** Well under the ten seconds that Prometheus gives a scrape. */
const PATIENCE = 4 * SECOND;

export class SharedReads {
  private answers = new Map<string, Promise<unknown>>();

  /** A key names one question, and so one type of answer. A read that outlasts a caller goes on for the next. */
  async get<Answer>(key: string, read: () => Promise<Answer>): Promise<Answer> {
    const answer = (this.answers.get(key) as Promise<Answer> | undefined) ?? this.start(key, read);
    if (await settlesWithin(PATIENCE, answer)) return answer;
    throw new Failure('transient', { code: 'time-out', ms: PATIENCE });
  }

  /** After an action, so that the operator sees its effect at once. */
  forget(): void {
    this.answers = new Map();
  }

  private start<Answer>(key: string, read: () => Promise<Answer>): Promise<Answer> {
    const { answers } = this;
    const began = performance.now();
    const answer = read();
    const rest = (ms: number): void => void setTimeout(() => answers.delete(key), ms).unref();
    answers.set(key, answer);
    answer.then(
      () => rest(Math.min(Math.max(MIN_REST, REST_PER_WORK * (performance.now() - began)), MAX_REST)),
      () => rest(MIN_REST),
    );
    return answer;
  }
}
