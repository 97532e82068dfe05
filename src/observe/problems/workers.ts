/** Problems of the workers themselves, and of the servers and robots that they speak to. */
import type { OutageReport } from '../../db/journal/workers.ts';
import { groupBy } from '../../lib/lists.ts';
import { MINUTE } from '../../lib/time/units.ts';
import { textOf } from '../../lib/words/text.ts';
import type { Facts } from '../facts.ts';
import { type Definition, DOCTOR, type Found, STATUS } from './problem.ts';

const ROLLING_DEPLOY = 5 * MINUTE;
const NAMED_WORKERS = 5;
const OUTAGES = { mysql: 'mysql-outage', redis: 'redis-outage', worker: 'bug' } as const;

export function ofServers({ workers, outages }: Facts): Found {
  // A worker that cannot write to MySQL is running, although it cannot say so.
  if (workers.length === 0 && outages.length === 0)
    return [{ key: 'no-worker', level: 'critical', command: 'order-timeout worker', trouble: { kind: 'no-worker' } }];
  return [...groupBy(outages, ({ server }) => server).values()].map(([first]) => outageProblem(first));
}

export function outageProblem({ server, message }: OutageReport): Definition {
  return {
    key: `outage:${server}`,
    level: server === 'redis' ? 'warning' : 'critical',
    command: DOCTOR,
    trouble: { kind: OUTAGES[server], quote: textOf(message) },
  };
}

export function ofWorkers({ state, workers, lost, outages }: Facts): Found {
  const kinds = [...new Set(workers.map(({ version, mapping }) => `${version} / ${mapping}`))];
  const deploying = workers.some(({ startedAt }) => startedAt >= (state?.now ?? 0) - ROLLING_DEPLOY);
  const names = lost.slice(0, NAMED_WORKERS).map(({ host, pid }) => `${host}:${pid}`);
  const refusing = workers.flatMap((worker) => worker.refusing ?? []);
  return [
    lost.length > 0 && {
      key: 'lost-workers',
      level: 'warning',
      command: STATUS,
      covered: workers.length === 0 && outages.length > 0,
      trouble: { kind: 'lost-workers', lost: lost.length, names, running: workers.length },
    },
    kinds.length > 1 && {
      key: 'mixed-workers',
      level: deploying ? 'notice' : 'warning',
      command: STATUS,
      trouble: { kind: 'mixed-workers', kinds },
    },
    ...[...groupBy(refusing, ({ robot }) => robot).values()].map(
      ([{ robot, reason }]): Definition => ({
        key: `robot:${robot}`,
        level: 'warning',
        command: `${DOCTOR} --send-alert`,
        trouble: { kind: 'robot', robot, quote: reason },
      }),
    ),
  ];
}
