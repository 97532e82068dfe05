import type { Shop } from '../cancel/shop.ts';
import type { Gate } from '../db/journal/gate.ts';
import type { Cron } from '../lib/time/cron.ts';
import type { Runtime } from '../observe/runtime.ts';
import type { Listener } from './listener.ts';
import type { ShardEvents } from './shard-events.ts';

/** What the triggers work on. The last four are shared with the other mappings of the process. */
export type TriggerContext = Runtime & Shop & { gate: Gate; cron: Cron; listener: Listener; shardEvents: ShardEvents };
