/** The shop's side: one Redis key an order. This file imports nothing, so it costs the shop nothing to load. */

export type OrderId = string | number | bigint;

type SetWithTtl = (key: string, milliseconds: number, value: string) => Promise<unknown>;

/** A connected client of ioredis (`psetex`) or node-redis (`pSetEx`). */
export type RedisClient = {
  del(key: string): Promise<unknown>;
  ttl(key: string): Promise<unknown>;
} & ({ psetex: SetWithTtl } | { pSetEx: SetWithTtl });

export type OrderTimeouts = {
  /** Call it once the order has committed, with the seconds left to pay or the deadline. A later call replaces it. */
  arm(id: OrderId, timeout: number | Date): Promise<void>;
  /** Call it once the order is paid. */
  disarm(id: OrderId): Promise<void>;
  /** The seconds left to pay, or null if the order is not armed or its time is up. */
  remaining(id: OrderId): Promise<number | null>;
};

/** `prefix` is the worker's `timeoutKeyPrefix`. */
export function orderTimeouts(
  redis: RedisClient,
  { prefix = 'order:timeout:' }: { prefix?: string } = {},
): OrderTimeouts {
  return {
    async arm(id, timeout) {
      const key = prefix + textOf(id);
      // Redis refuses a TTL of zero, and may drop a key that is set in the past without an event.
      const ttl = Math.max(1, millisecondsUntil(timeout));
      await ('psetex' in redis ? redis.psetex(key, ttl, '1') : redis.pSetEx(key, ttl, '1'));
    },
    async disarm(id) {
      await redis.del(prefix + textOf(id));
    },
    async remaining(id) {
      const seconds = Number(await redis.ttl(prefix + textOf(id)));
      return seconds >= 0 ? seconds : null;
    },
  };
}

function textOf(id: OrderId): string {
  if ((typeof id === 'string' && id !== '') || typeof id === 'bigint' || Number.isSafeInteger(id)) return String(id);
  throw new TypeError(
    'An order id must be a non-empty string, a bigint or a safe integer. Pass a long id as a string.',
  );
}

function millisecondsUntil(timeout: number | Date): number {
  const ms = typeof timeout === 'number' ? Math.ceil(timeout * 1000) : timeout?.getTime?.() - Date.now();
  if (Number.isSafeInteger(ms)) return ms;
  throw new TypeError('A timeout must be a number of seconds, such as 900, or a valid Date.');
}
