/** Hears `expired` events. Redis keeps none for a subscriber that is away, so each new subscription marks a gap. */

import type { Readable } from 'node:stream';
import { Cluster } from 'ioredis';
import type { Config } from '../config/config.ts';
import { connectRedis, firstAttempt, nameRedis, type RedisAddress, type RedisClient } from '../lib/redis/connect.ts';
import { isRefusal } from '../lib/redis/time-left.ts';
import { idInKey, type KeyNaming } from '../lib/redis/timeout-keys.ts';
import { SECOND } from '../lib/time/units.ts';
import { repeat } from '../lib/time/wait.ts';
import type { Log } from '../observe/log.ts';

type ListenerContext = { config: Pick<Config, 'redis'>; redis: RedisClient; log: Log };
type Handlers = { onExpired: (key: Buffer, node: string) => void; onGap: () => void };
/** `text` is whatever followed the prefix. */
type Hearer = { onExpired: (text: string, node: string) => void; onGap: () => void };

/** A few hundred events. */
const LARGE_PIECE_BYTES = 16_000;
const BETWEEN_PIECES_MS = 10;

/** One Redis's listener. It is subscribed for as long as any mapping wants to hear. */
export class Listener {
  /** Shards mostly name their keys alike, and each key is read once for all of them. */
  private readonly namings = new Map<string, { naming: KeyNaming; hearers: Set<Hearer> }>();
  private running?: { stopping: AbortController; begun: Promise<void> };

  constructor(private readonly context: ListenerContext) {}

  /** Resolves when it is subscribed, or has found Redis away. `hearer` is told until `stop`. */
  add(naming: KeyNaming, hearer: Hearer, stop: AbortSignal): Promise<void> {
    const { namings } = this;
    const key = `${naming.timeoutKeyFormat} ${naming.timeoutKeyPrefix}`;
    const { hearers } = namings.get(key) ?? { hearers: new Set<Hearer>() };
    namings.set(key, { naming, hearers: hearers.add(hearer) });
    const { stopping, begun } = (this.running ??= this.start());
    stop.addEventListener('abort', () => {
      if (hearers.delete(hearer) && hearers.size === 0) namings.delete(key);
      if (namings.size > 0) return;
      stopping.abort();
      this.running = undefined;
    });
    return begun;
  }

  private start(): NonNullable<Listener['running']> {
    const stopping = new AbortController();
    const onExpired = (key: Buffer, node: string): void => {
      for (const { naming, hearers } of this.namings.values()) {
        const text = idInKey(naming, key);
        if (text !== undefined) for (const hearer of hearers) hearer.onExpired(text, node);
      }
    };
    const onGap = (): void => {
      for (const { hearers } of this.namings.values()) for (const hearer of hearers) hearer.onGap();
    };
    return { stopping, begun: listen(this.context, { onExpired, onGap }, stopping.signal) };
  }
}

async function listen(context: ListenerContext, handlers: Handlers, stop: AbortSignal): Promise<void> {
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
export function nodesToHear({ config, redis }: Omit<ListenerContext, 'log'>): RedisAddress[] {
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

/** A burst's events would keep the process busy for long, while a group holds SKUs. So it rests after each large piece. */
function readInTurns(socket: Readable): void {
  socket.on('data', (piece: Buffer) => {
    if (piece.length < LARGE_PIECE_BYTES) return;
    socket.pause();
    setTimeout(() => socket.resume(), BETWEEN_PIECES_MS).unref();
  });
}

class Subscriber {
  private readonly client: RedisClient;
  private subscription?: Promise<void>;
  private warned = false;

  constructor(
    private readonly context: ListenerContext & Handlers,
    private readonly address: RedisAddress,
  ) {
    const node = nodeName(address);
    this.client = connectRedis(address);
    this.client.on('ready', () => {
      this.subscription = this.subscribe();
      if (!(this.client instanceof Cluster)) readInTurns(this.client.stream);
    });
    // As bytes: somebody else's key need not be text.
    this.client.on('messageBuffer', (_channel: Buffer, key: Buffer) => context.onExpired(key, node));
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
      const refused = isRefusal(error);
      if (refused && !this.warned)
        log.warn({ ...about, err: error }, 'cannot subscribe; the scan and the wheel go on alone');
      this.warned ||= refused;
      this.subscription = undefined;
    }
  }
}
