/** What a contender costs, by the kernel's and the servers' own accounts. */
import { readFileSync } from 'node:fs';
import { numberOf } from './database.ts';
import type { Rig } from './rig.ts';

const MB = 1e6;
const TICKS_A_SECOND = 100;

export function peakMegabytes(pid: number): number {
  return (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / MB;
}

export function cpuSeconds(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]?.split(' ') ?? [];
  return (Number(fields[11]) + Number(fields[12])) / TICKS_A_SECOND;
}

export async function redisMegabytes({ redis }: Rig): Promise<number> {
  return Number(/used_memory:(\d+)/.exec(await redis.info('memory'))?.[1]) / MB;
}

/** Every statement of the contenders' database user so far, BEGIN and COMMIT included. */
export function statementsSent({ db }: Rig): Promise<number> {
  return numberOf(
    db,
    `SELECT SUM(COUNT_STAR) FROM performance_schema.events_statements_summary_by_user_by_event_name
     WHERE USER = 'contender'`,
  );
}

/** Those inside scripts count too. */
export async function redisCommands({ redis }: Rig): Promise<number> {
  return Number(/total_commands_processed:(\d+)/.exec(await redis.info('stats'))?.[1]);
}
