/** Whether the shop's keys hold its orders back: by a fresh look at them, else by the stored one. */
import type { Config } from '../config/config.ts';
import type { Journal } from '../journal/journal.ts';
import { type MappingState, readState, saveState } from '../journal/mapping-state.ts';
import type { RedisClient } from '../redis/connect.ts';
import type { DueOrder } from '../shop/due-orders.ts';
import { gapHolds, type KeyGap, mappingFingerprint, measureKeyGap, standingKeyGap, supersedes } from './key-gap.ts';

type Parts = { config: Config; journal: Journal; redis: RedisClient };
type Known = { now: number; state?: MappingState };

/** For the scan: stores what the keys of the `newest` orders show, and returns the state with that in it. */
export async function reviewKeys(parts: Parts, newest: DueOrder[]): Promise<MappingState & { now: number }> {
  const { config, journal } = parts;
  const state = await readState(journal);
  const news = await newsOfKeys(parts, newest, { now: state.now, state });
  if (!news) return state;
  const change = { keyGap: news.gap, keyGapKeys: news.keys, keyGapMapping: mappingFingerprint(config) };
  await saveState(journal, change);
  return { ...state, ...change };
}

/** What a worker's next scan would conclude, for commands that may run without one. It writes nothing. */
export async function keysHold(parts: Parts, newest: DueOrder[], known: Known): Promise<boolean> {
  const news = await newsOfKeys(parts, newest, known);
  return news ? gapHolds(news) : (known.state && standingKeyGap(parts.config, known.state))?.holds === true;
}

async function newsOfKeys({ config, redis }: Parts, newest: DueOrder[], known: Known): Promise<KeyGap | undefined> {
  const measured = await measureKeyGap(redis, config, newest, known.now).catch(() => undefined);
  return measured && supersedes(measured, known.state && standingKeyGap(config, known.state)) ? measured : undefined;
}
