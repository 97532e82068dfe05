/** What the shop does after an order commits, so that a contender hears of its deadline. */
import { connect } from 'amqplib';
import { Queue } from 'bullmq';
import { DUE_QUEUE, KEY_PREFIX } from './peers/peer.ts';
import { type Rig, rabbitmqOf } from './rig.ts';
import { deadlineOf, groupsOf, idsFrom, type Schedule } from './schedule.ts';

export type Timers = {
  /** About what setting one takes, to choose a first deadline that leaves time for all. */
  msEach: number;
  set(schedule: Schedule): Promise<void>;
  close?(): Promise<void>;
};

const SET_KEYS = `
  local first, start, perSecond = tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6])
  for id = tonumber(ARGV[2]), tonumber(ARGV[3]) do
    local offset = perSecond == 0 and 0 or math.floor((id - first) * 1000 / perSecond)
    redis.call('SET', ARGV[1] .. id, 1, 'PXAT', string.format('%d', start + offset))
  end`;
const KEYS_A_SCRIPT = 20_000;

export async function noTimers(): Promise<Timers> {
  return { msEach: 0, set: async () => {} };
}

export async function timeoutKeys({ redis }: Rig): Promise<Timers> {
  return {
    msEach: 0.004,
    async set({ first, last, start, perSecond }) {
      for (let from = first; from <= last; from += KEYS_A_SCRIPT) {
        const to = Math.min(from + KEYS_A_SCRIPT - 1, last);
        await redis.eval(SET_KEYS, 0, KEY_PREFIX, from, to, first, start, perSecond);
      }
    },
  };
}

export async function delayedJobs({ redis }: Rig): Promise<Timers> {
  const queue = new Queue<number>(DUE_QUEUE, { connection: redis, defaultJobOptions: { removeOnComplete: true } });
  return {
    msEach: 0.1,
    async set(schedule) {
      for (const ids of groupsOf(idsFrom(schedule.first, schedule.last), 1000)) {
        const timestamp = Date.now();
        const delayOf = (id: number): number => Math.max(0, deadlineOf(schedule, id) - timestamp);
        await queue.addBulk(ids.map((id) => ({ name: 'cancel', data: id, opts: { timestamp, delay: delayOf(id) } })));
      }
    },
    close: () => queue.close(),
  };
}

const WAITING_QUEUE = 'waiting';
/** More than fall due while lateness is measured. */
const EXACT_MESSAGES = 12_000;

/** Persistent messages, published in the order in which their orders were placed, `timeoutOf` before the deadline. */
export async function expiringMessages(rig: Rig, timeoutOf = (_id: number): number => 0): Promise<Timers> {
  const connection = await connect((await rabbitmqOf(rig)).url, { noDelay: true });
  const channel = await connection.createChannel();
  await channel.assertQueue(DUE_QUEUE);
  await channel.assertQueue(WAITING_QUEUE, { deadLetterExchange: '', deadLetterRoutingKey: DUE_QUEUE });
  return {
    msEach: 0.1,
    async set(schedule) {
      const placedAt = (id: number): number => deadlineOf(schedule, id) - timeoutOf(id);
      const ids = idsFrom(schedule.first, schedule.last).toSorted((a, b) => placedAt(a) - placedAt(b));
      // A TTL runs from when the queue takes the message, so a publisher that ran ahead would make RabbitMQ look late.
      const exact = ids.splice(0, schedule.perSecond === 0 ? 0 : EXACT_MESSAGES);
      for (const group of [...groupsOf(exact, 10), ...groupsOf(ids, 1000)]) {
        for (const id of group) {
          const expiration = Math.max(0, deadlineOf(schedule, id) - Date.now()) + 1;
          channel.sendToQueue(WAITING_QUEUE, Buffer.from(String(id)), { persistent: true, expiration });
        }
        await channel.checkQueue(WAITING_QUEUE);
      }
    },
    async close() {
      for (const queue of [WAITING_QUEUE, DUE_QUEUE]) await channel.deleteQueue(queue);
      await connection.close();
    },
  };
}
