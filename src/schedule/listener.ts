/** Hears `expired` events. Redis keeps none for a subscriber that is away, so each new subscription marks a gap. */
import { Cluster } from 'ioredis';
import { connectRedis, firstAttempt, nameRedis, type RedisAddress, type RedisClient } from '../lib/redis/connect.ts';
import { idInKey } from '../lib/redis/timeout-keys.ts';
import { SECOND } from '../lib/time/units.ts';
import { repeat } from '../lib/time/wait.ts';
import type { Runtime } from '../observe/runtime.ts';

type Context = Pick<Runtime, 'config' | 'redis' | 'log'>;
/** `text` is whatever followed the prefix. */
type Handlers = { onExpired: (text: string, node: string) => void; onGap: () => void };

/** Resolves when it is subscribed, or has found Redis away. It goes on until `stop`. */
export async function listen(context: Context, handlers: Handlers, stop: AbortSignal): Promise<void> {
  const subscribers = new Map<string, Subscriber>();
  const subscribeTo = (addresses: RedisAddress[]): void => {
    const nodes = new Map(addresses.map((address) => [nodeName(address), address]));
    for (const [name, subscriber] of subscribers) if (!nodes.has(name) && subscribers.delete(name)) subscriber.close();
    for (const [name, address] of nodes)
      if (!subscribers.has(name)) subscribers.set(name, new Subscriber({ ...context, ...handlers }, address));
  };
  void repeat(2 * SECOND, stop, async () => {
    // A cluster's client forgets the masters while it reconnects. Their subscribers may be hearing well.
    if (!(context.redis instanceof Cluster) || context.redis.status === 'ready') subscribeTo(nodesToHear(context));
    for (const subscriber of subscribers.values()) void subscriber.check();
  }).then(() => subscribeTo([]));
  await Promise.all([...subscribers.values()].map((subscriber) => subscriber.started()));
}

/** In a cluster, events stay on the master that holds the key. */
export function nodesToHear({ config, redis }: Omit<Context, 'log'>): RedisAddress[] {
  if (!(redis instanceof Cluster)) return [config.redis];
  return redis
    .nodes('master')
    .map(({ options: { host = '', port = 0 } }) => ({ ...config.redis, kind: 'single', host, port }));
}

export function expiredChannel({ db }: RedisAddress): string {
  return `__keyevent@${db}__:expired`;
}

function nodeName(address: RedisAddress): string {
  return address.kind === 'single' ? `${address.host}:${address.port}` : 'primary';
}

class Subscriber {
  private readonly client: RedisClient;
  private subscription?: Promise<void>;
  private warned = false;

  constructor(
    private readonly context: Context & Handlers,
    private readonly address: RedisAddress,
  ) {
    const node = nodeName(address);
    this.client = connectRedis(address);
    this.client.on('ready', () => {
      this.subscription = this.subscribe();
    });
    // As bytes: somebody else's key need not be text.
    this.client.on('messageBuffer', (_channel: Buffer, key: Buffer) => {
      const text = idInKey(context.config, key);
      if (text !== undefined) context.onExpired(text, node);
    });
  }

  async started(): Promise<void> {
    await firstAttempt(this.client);
    await this.subscription;
  }

  /** A subscriber sends nothing by itself. Only an unanswered ping shows that its socket has gone silent. */
  async check(): Promise<void> {
    if (this.client.status !== 'ready') return;
    this.subscription ??= this.subscribe();
    await this.client.ping().catch(() => {});
  }

  close(): void {
    this.client.disconnect();
  }

  private async subscribe(): Promise<void> {
    const { log, onGap } = this.context;
    const about = { redis: nameRedis(this.address), channel: expiredChannel(this.address) };
    try {
      await this.client.subscribe(about.channel);
      log.info(about, 'listening for expired keys');
      this.warned = false;
      onGap();
    } catch (error) {
      // A lost connection is reported elsewhere, and the next one subscribes again.
      const refused = error instanceof Error && error.name === 'ReplyError';
      if (refused && !this.warned)
        log.warn({ ...about, err: error }, 'cannot subscribe; the scan and the wheel go on alone');
      this.warned ||= refused;
      this.subscription = undefined;
    }
  }
}
