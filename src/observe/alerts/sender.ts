/** Carries alerts to one robot, within its rate limit. A robot that fails is tried again later and stops nothing. */
import { createHash, randomUUID } from 'node:crypto';
import { baseNameOf, type Config, type Robot } from '../../config/config.ts';
import { type Alert, messagesFor, type OutboxMessage, removeMessages } from '../../db/journal/alerts.ts';
import { messageOf } from '../../lib/errors.ts';
import { type Answer, type HttpClient, type Post, webhookHeaders } from '../../lib/http.ts';
import { MINUTE, SECOND } from '../../lib/time/units.ts';
import { ENGLISH, type Words } from '../../lib/words/english.ts';
import { problemOf, STATUS, worded } from '../problems/problem.ts';
import type { Runtime } from '../runtime.ts';
import { accepted, chatRequest, mergeTexts, refusesContent } from './robots.ts';

/** DingTalk and WeCom take 20 messages a minute, and DingTalk blocks for ten minutes after one more. */
const CHAT_SPACING = 3.5 * SECOND;
const LONGEST_BACKOFF = 5 * MINUTE;
const MAX_UNSTORED = 20;
const PATIENCE = 10 * SECOND;

export class Sender {
  /** Stays the same when the list of robots is reordered, and does not give the URL away. */
  readonly id: string;
  /** Why it takes no alert, once it has failed twice. */
  refusal?: string;
  /** Messages that MySQL could not take, which are those about MySQL. */
  private unstored: OutboxMessage[] = [];
  /** Sent, and not yet deleted. While MySQL refuses that, they must not go again. */
  private delivered: OutboxMessage[] = [];
  private nextAt = 0;
  private failures = 0;
  /** After a refusal the oldest message is sent alone. If the robot refuses its text, a bare notice replaces it. */
  private form: 'merged' | 'alone' | 'bare' = 'merged';

  constructor(
    private readonly runtime: Runtime,
    private readonly robot: Robot,
    /** When the robot may next be spoken to, by any mapping of this process. */
    private readonly spacing: { nextAt: number },
  ) {
    this.id = createHash('sha256').update(`${robot.kind} ${robot.url}`).digest('hex').slice(0, 32);
  }

  keep(alert: Alert): void {
    this.unstored = [...this.unstored, { id: randomUUID(), at: Date.now(), alert }].slice(-MAX_UNSTORED);
  }

  /** Sends what it can. Only the lease holder takes the stored messages, so each goes once. */
  async deliver(leading: boolean): Promise<void> {
    const { log, redact } = this.runtime;
    while (performance.now() >= Math.max(this.nextAt, this.spacing.nextAt)) {
      const stored = this.unstored.length === 0;
      const messages = !stored ? this.unstored : leading ? await this.stored().catch(() => []) : [];
      if (messages.length === 0) {
        this.refusal = undefined;
        return;
      }
      if (performance.now() < this.spacing.nextAt) return;
      if (this.robot.kind !== 'http') this.spacing.nextAt = performance.now() + CHAT_SPACING;
      try {
        const sent = await this.send(messages);
        [this.failures, this.refusal] = [0, undefined];
        if (stored) this.delivered = sent;
        else this.unstored = this.unstored.filter((message) => !sent.includes(message));
      } catch (error) {
        this.nextAt = Math.max(
          this.nextAt,
          performance.now() + Math.min(CHAT_SPACING * 2 ** this.failures++, LONGEST_BACKOFF),
        );
        if (this.failures > 1) this.refusal = redact(messageOf(error)).slice(0, 200);
        log.warn({ robot: this.robot.kind, err: error }, 'an alert was not delivered, and will be sent again');
      }
      await this.forgetDelivered().catch(() => {});
    }
  }

  private async stored(): Promise<OutboxMessage[]> {
    await this.forgetDelivered();
    return messagesFor(this.runtime.journal, this.id);
  }

  private async forgetDelivered(): Promise<void> {
    if (this.delivered.length > 0) await removeMessages(this.runtime.journal, this.delivered);
    this.delivered = [];
  }

  /** Returns those of the messages that went. */
  private async send(messages: OutboxMessage[]): Promise<OutboxMessage[]> {
    const chosen = messages.slice(0, this.form === 'merged' ? undefined : 1);
    const { request, count } = await compose(
      this.runtime.config,
      this.robot,
      this.form === 'bare' ? chosen.map((one) => ({ ...one, alert: bareAlert(one.alert) })) : chosen,
    );
    const answer = await this.runtime.http.post(request, AbortSignal.timeout(PATIENCE));
    this.nextAt = performance.now() + Math.max(this.robot.kind === 'http' ? 0 : CHAT_SPACING, answer.retryAfter ?? 0);
    if (!accepted(this.robot.kind, answer)) {
      this.form = count === 1 && refusesContent(this.robot.kind, answer) ? 'bare' : 'alone';
      throw refusalIn(this.robot, answer);
    }
    this.form = 'merged';
    return messages.slice(0, count);
  }
}

export function nameRobot({ alerts }: Config, index: number): string {
  return `alerts[${index}].${alerts[index]?.kind}`;
}

/** Sends a test alert at once. Throws if the robot does not take it. */
export async function sendTest(http: HttpClient, config: Config, robot: Robot): Promise<void> {
  const alert = problemOf({ key: 'test', level: 'warning', command: '', trouble: { kind: 'test' } });
  const { request } = await compose(config, robot, [{ id: randomUUID(), at: Date.now(), alert }]);
  const answer = await http.post(request, AbortSignal.timeout(PATIENCE));
  if (!accepted(robot.kind, answer)) throw refusalIn(robot, answer);
}

function refusalIn({ kind }: Robot, { status, body }: Answer): Error {
  return new Error(`HTTP ${status} ${kind === 'http' ? '' : body}`.trim());
}

/** In place of an alert whose words a robot will not take. */
function bareAlert({ key, level, orders }: Alert): Alert {
  return { ...problemOf({ key, level, command: STATUS, trouble: { kind: 'refused' } }), orders };
}

async function compose(
  config: Config,
  robot: Robot,
  messages: OutboxMessage[],
): Promise<{ request: Post; count: number }> {
  const { kind, url, secret, headers } = robot;
  const words = robot.language === 'zh' ? (await import('../../lib/words/chinese.ts')).CHINESE : ENGLISH;
  const alerts = messages.map(({ alert }) => ({
    name: (alert.shards?.length ?? 0) > 1 ? baseNameOf(config) : config.name,
    ...worded(alert, words),
    trouble: undefined,
  }));
  const texts = alerts.map((alert) => textOf(alert, words));
  if (kind !== 'http') {
    const { text, count } = mergeTexts(kind, texts);
    return { request: { ...chatRequest(kind, robot, text, Date.now()), headers }, count };
  }
  const [{ id, at }] = messages as [OutboxMessage];
  const body = JSON.stringify({
    type: 'alert',
    timestamp: new Date(at).toISOString(),
    data: { ...alerts[0], text: texts[0] },
  });
  return {
    request: { url, body, headers: { ...headers, ...webhookHeaders(`alert_${at}_${id}`, body, secret) } },
    count: 1,
  };
}

/** The command comes before the detail, which is the part that a robot's size limit may cut. */
function textOf({ name, level, title, detail, advice, command }: Alert & { name: string }, { alerts }: Words): string {
  return [`[order-timeout ${name}] ${alerts.levels[level]}: ${title}`, command && alerts.next(command), detail, advice]
    .filter(Boolean)
    .join('\n');
}
