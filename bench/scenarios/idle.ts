/**
 * What a worker costs while nothing falls due.
 *
 * The count begins once the heartbeat has slowed down after the last order.
 */
import { type Report, target } from '../report/report.ts';
import { type Rig, scaled } from '../rig.ts';
import { inTurns, middle } from '../rounds.ts';
import { drain, runTrial, sleepUntil } from '../trial.ts';
import { cpuSeconds, peakMegabytes, redisCommands, statementsSent } from '../usage.ts';

/** After its start and its last order, the worker stays alert for a while. */
const SETTLING_MS = 15_000;

export async function idle(rig: Rig): Promise<Report> {
  // A whole number of scan ticks.
  const seconds = scaled(rig, 60, 30);
  const measure = (): Promise<number[]> =>
    runTrial(rig, { name: 'order-timeout', orders: 1 }, async (trial) => {
      const totals = async (): Promise<number[]> => [
        await statementsSent(rig),
        await redisCommands(rig),
        cpuSeconds(trial.pid),
      ];
      await drain(trial, 1, 5000);
      await sleepUntil(Date.now() + SETTLING_MS);
      const before = await totals();
      await sleepUntil(Date.now() + seconds * 1000);
      const hourly = (await totals()).map((total, index) => ((total - Number(before[index])) * 3600) / seconds);
      return [...hourly, peakMegabytes(trial.pid)];
    });
  const [runs] = (await inTurns([null], measure)).values();
  const labels = ['SQL statements', 'Redis commands', 'Seconds of CPU', 'Worker MB'];
  const cells = labels.map((_, index) => middle(runs, (run) => run[index]));
  return {
    tables: [
      {
        title: `An idle hour, from ${seconds} s`,
        columns: labels.map((label) => ({ label })),
        rows: [{ label: 'order-timeout', cells }],
      },
    ],
    targets: target('SQL statements an hour', cells[0], 'at most', 3600),
  };
}
