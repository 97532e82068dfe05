/** Asks the index ten times a second. While groups come back full, several loops take them with no rest. */
import { setTimeout as sleep } from 'node:timers/promises';
import { cancelOldest, retrying } from './cancel.ts';
import { cancelOldestOfMall } from './mall.ts';
import type { Peer } from './peer.ts';

const INTERVAL_MS = 100;

export const poll: Peer = async (pool, { concurrency, group, shop }) => {
  const cancel = (): Promise<number> =>
    retrying(pool, (db) => (shop === 'mall' ? cancelOldestOfMall : cancelOldest)(db, group));
  async function drain(): Promise<void> {
    while ((await cancel()) === group);
  }
  async function loop(): Promise<never> {
    for (;;) {
      const rest = sleep(INTERVAL_MS);
      if ((await cancel()) === group) await Promise.all(Array.from({ length: concurrency }, drain));
      await rest;
    }
  }
  void loop();
};
