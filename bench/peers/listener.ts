/** A transaction for each `expired` event. The pool is its queue. */
import { Redis } from 'ioredis';
import { cancelOrders } from './cancel.ts';
import { KEY_PREFIX, type Peer } from './peer.ts';

export const listen: Peer = async (pool, { broker }) => {
  const redis = new Redis(broker);
  redis.on('message', (_channel: string, key: string) => {
    if (key.startsWith(KEY_PREFIX)) void cancelOrders(pool, [Number(key.slice(KEY_PREFIX.length))]);
  });
  await redis.subscribe('__keyevent@0__:expired');
};
