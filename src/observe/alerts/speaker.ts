/** Which worker raises the alerts of a file's shards. Each decides alone, from its last heartbeats. Pure. */
import type { MappingSummary } from '../../db/journal/summary.ts';

/** A shard as this worker sees it. While MySQL is `away`, `summary` is the last that was read. */
export type Seen = { leading: boolean; away: boolean; summary?: Pick<MappingSummary, 'leaseHolder' | 'workerIds'> };

/**
 * The shard whose lease makes this worker the speaker, if any. It leaves the alerts to the holder of an earlier shard,
 * but only if that worker runs every shard that this one does. Shards within reach come first.
 */
export function speakerAmong<Shard extends Seen>(shards: Shard[]): Shard | undefined {
  const runsAll = (id: string): boolean => shards.every(({ summary }) => !summary || summary.workerIds.includes(id));
  const first = shards
    .toSorted((a, b) => Number(a.away) - Number(b.away))
    .find(({ leading, summary }) => leading || runsAll(summary?.leaseHolder ?? ''));
  return first?.leading ? first : undefined;
}
