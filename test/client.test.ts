import { randomUUID } from 'node:crypto';
import { createClient } from '@redis/client';
import { Redis } from 'ioredis';
import { describe, expect, onTestFinished, test } from 'vitest';
import { orderTimeouts } from '../src/client.ts';
import { redisUrl } from './support/servers.ts';
import { until } from './support/until.ts';

function ioredis() {
  const client = new Redis(redisUrl());
  onTestFinished(() => client.disconnect());
  return client;
}

async function nodeRedis() {
  const client = await createClient({ url: redisUrl() }).connect();
  onTestFinished(() => client.destroy());
  return client;
}

describe.each([
  ['ioredis', ioredis],
  ['node-redis', nodeRedis],
])('with %s', (_, connect) => {
  async function start() {
    const prefix = `${randomUUID()}:`;
    return { prefix, redis: ioredis(), timeouts: orderTimeouts(await connect(), { prefix }) };
  }

  test('an armed order counts down until it is disarmed', async () => {
    const id = randomUUID();
    const timeouts = orderTimeouts(await connect());
    await timeouts.arm(id, 900);
    expect(await ioredis().get(`order:timeout:${id}`)).toBe('1');
    expect(await timeouts.remaining(id)).toBeCloseTo(900, -2);
    await timeouts.disarm(id);
    expect(await timeouts.remaining(id)).toBeNull();
  });

  test('arming again moves the deadline, and a Date serves as one', async () => {
    const { timeouts } = await start();
    await timeouts.arm(7, 60);
    await timeouts.arm('7', new Date(Date.now() + 3_600_000));
    expect(await timeouts.remaining(7n)).toBeCloseTo(3600, -2);
  });

  test.each([0, -5, new Date(0)])('the past deadline %j still ends in an expired event', async (timeout) => {
    const { prefix, timeouts } = await start();
    const heard = [];
    const listener = ioredis().on('message', (_channel, key) => heard.push(key));
    await listener.subscribe('__keyevent@0__:expired');
    await timeouts.arm(1, timeout);
    await until('the event', async () => (await timeouts.remaining(1)) === null && heard.includes(`${prefix}1`));
  });

  test('a key without a TTL has no time remaining', async () => {
    const { prefix, redis, timeouts } = await start();
    await redis.set(`${prefix}1`, '1');
    expect(await timeouts.remaining(1)).toBeNull();
  });

  test('an id past 2^53 is exact, and what cannot be exact sets no key', async () => {
    const { prefix, redis, timeouts } = await start();
    for (const id of [2 ** 53, 1.5, '', undefined, {}]) await expect(timeouts.arm(id, 60)).rejects.toThrow('order id');
    for (const timeout of [NaN, Infinity, '900', undefined, new Date('soon')]) {
      await expect(timeouts.arm(1, timeout)).rejects.toThrow('A timeout must be');
    }
    await timeouts.arm(2n ** 53n + 1n, 60);
    expect(await redis.keys(`${prefix}*`)).toEqual([`${prefix}9007199254740993`]);
  });
});
