/**
 * A burst whose every order has a follow-up, to a service that answers at once.
 *
 * An `http` step takes the place of `restore`, and its service runs in another process. The time runs from the deadline
 * until the journal has no work left.
 */
import { CONTENDERS, chosen, type Name } from '../contenders.ts';
import { format, type Report, target } from '../report/report.ts';
import { type Rig, scaled } from '../rig.ts';
import { inTurns, middle, spread } from '../rounds.ts';
import { type Service, settle, withService } from '../service.ts';
import { drain, runTrial } from '../trial.ts';
import { cpuSeconds, peakMegabytes, statementsSent } from '../usage.ts';

const GIVE_UP_MS = 120_000;

type Figures = { rate: number; queries: number; workerCpu: number; mysqlCpu: number; megabytes: number };

export async function calls(rig: Rig): Promise<Report> {
  const orders = scaled(rig, 20_000);
  const runs = await inTurns(chosen(rig, ['order-timeout', 'baseline']), (name) =>
    withService(rig, 0, (service) => measure(rig, name, orders, service)),
  );
  const of = (name: Name, figure: keyof Figures): number => middle(runs.get(name), (run) => run[figure]);
  const gain = of('order-timeout', 'rate') / of('baseline', 'rate');
  return {
    tables: [
      {
        title: `${format(orders)} orders due at once, each with one call`,
        columns: [
          { label: 'Calls a second', better: 'higher' },
          { label: 'Over all runs' },
          { label: 'Queries per order', digits: 3 },
          { label: 'Worker µs per order' },
          { label: 'MySQL µs per order' },
          { label: 'Worker MB', better: 'lower' },
        ],
        rows: [...runs].map(([name, own]) => ({
          label: CONTENDERS[name].label,
          cells: [
            of(name, 'rate'),
            spread(own.map(({ rate }) => rate)),
            ...(['queries', 'workerCpu', 'mysqlCpu', 'megabytes'] as const).map((figure) => of(name, figure)),
          ],
        })),
      },
    ],
    targets: target('Calls a second, against the baseline build', gain, 'at least', 2, '×'),
  };
}

function measure(rig: Rig, name: Name, orders: number, service: Service): Promise<Figures> {
  const settings = { steps: [{ name: 'release-stock', http: service.endpoint }] };
  return runTrial(rig, { name, orders, settings, seed: service.forget }, async (trial) => {
    const { schedule, expected, pid } = trial;
    const [queries, workerCpu, mysqlCpu] = [
      await statementsSent(rig),
      cpuSeconds(pid),
      cpuSeconds(rig.servers.mysql.pid),
    ];
    await drain(trial, orders, GIVE_UP_MS);
    await settle(rig, schedule.start + GIVE_UP_MS);
    const rate = (1000 * orders) / (Date.now() - schedule.start);
    expected.cancelled = orders;
    expected.stock = (await service.books()).stock;
    console.error(`    ${format(rate)} a second`);
    return {
      rate,
      queries: ((await statementsSent(rig)) - queries) / orders,
      workerCpu: (1e6 * (cpuSeconds(pid) - workerCpu)) / orders,
      mysqlCpu: (1e6 * (cpuSeconds(rig.servers.mysql.pid) - mysqlCpu)) / orders,
      megabytes: peakMegabytes(pid),
    };
  });
}
