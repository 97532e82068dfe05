/** The floor, which no shop can have: it is told the ids and their one deadline beforehand, and only runs the SQL. */
import { setTimeout as sleep } from 'node:timers/promises';
import { groupsOf, idsFrom } from '../schedule.ts';
import { cancelOrders } from './cancel.ts';
import type { Peer } from './peer.ts';

export const cancelAtDeadline: Peer = async (pool, { schedule, concurrency, group }) => {
  const groups = groupsOf(idsFrom(schedule.first, schedule.last), group);
  async function work(): Promise<void> {
    while (Date.now() < schedule.start) await sleep(schedule.start - Date.now());
    for (const ids of groups) await cancelOrders(pool, ids);
  }
  for (let count = 0; count < concurrency; count++) void work();
};
