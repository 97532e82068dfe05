import { expect, test } from 'vitest';
import { speakerAmong } from '../../src/observe/alerts/speaker.ts';

/** A shard as the worker `me` sees it. */
const shard = (leaseHolder: string | null, workerIds: string[], away = false) => ({
  leading: leaseHolder === 'me',
  away,
  summary: { leaseHolder, workerIds },
});
const BOTH = ['me', 'other'];

test.for([
  ['it holds the first lease', [shard('me', BOTH), shard('other', BOTH)], 0],
  ['the first holder runs every shard', [shard('other', BOTH), shard('me', BOTH)], undefined],
  ['the first holder runs only that shard', [shard('other', BOTH), shard('me', ['me'])], 1],
  ['the first holder does not run a shard that is away', [shard('other', BOTH), shard('me', ['me'], true)], 1],
  ['nobody holds the first lease', [shard(null, BOTH), shard('me', BOTH)], 1],
  ['the first shard is away', [shard('other', BOTH, true), shard('me', BOTH)], 1],
  ['all are away, and another held the first', [shard('other', BOTH, true), shard('me', BOTH, true)], undefined],
] as const)('who raises the alerts when %s', ([, shards, index]) => {
  expect(speakerAmong([...shards])).toBe(index === undefined ? undefined : shards[index]);
});
