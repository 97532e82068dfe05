/** The example's alert rules, evaluated by Prometheus's own promtool. */
import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { ROOT } from '../../scripts/build-copy.ts';
import { findProgram } from '../../scripts/servers/programs.ts';

const RULES = join(ROOT, 'examples/prometheus/alerts.yml');
// conda-forge's Prometheus comes without it.
const PACKAGES = { 'apt-get': ['prometheus'], brew: ['prometheus'] };

/** By series, its values for each minute of 100, in promtool's notation. */
type Series = Record<string, string>;

const HEALTHY: Series = {
  can_cancel: '1x100',
  journal_readable: '1x100',
  last_scan_timestamp_seconds: '0+60x100',
  long_overdue_orders: '0x100',
  late_payments: '0x100',
  'dead_letters step="mail"': '0x100',
  'compensating_orders step="mail"': '0x100',
  'paused step="cancel",by="brake"': '0x100',
  'paused step="mail",by="breaker"': '0x100',
  'paused step="mail",by="operator"': '0x100',
  'outage server="redis"': '0x100',
  'problems level="critical"': '0x100',
  'lateness_seconds_bucket le="1"': '0+10x100',
  'lateness_seconds_bucket le="60"': '0+10x100',
  'lateness_seconds_bucket le="+Inf"': '0+10x100',
};
const RISES = '0x10 1x89';
const FALLS = '1x10 0x89';

/** What differs from a healthy job, for each rule. */
const FAULTS: Record<string, Series> = {
  NotCancelling: { can_cancel: FALLS },
  Brake: { 'paused step="cancel",by="brake"': RISES },
  CriticalProblem: { 'problems level="critical"': RISES },
  OrdersOverdue: { long_overdue_orders: RISES },
  BreakerOpen: { 'paused step="mail",by="breaker"': RISES },
  DeadLetters: { 'dead_letters step="mail"': RISES },
  LatePayments: { late_payments: RISES },
  ScanStopped: { last_scan_timestamp_seconds: '0x100' },
  Late: { 'lateness_seconds_bucket le="1"': '0x100' },
  StepFailing: { 'compensating_orders step="mail"': RISES },
  LeftPaused: { 'paused step="mail",by="operator"': RISES },
  Outage: { 'outage server="redis"': RISES },
  JournalUnreadable: { journal_readable: FALLS },
};

function scraped(job: string, instance: string, all: Series) {
  return Object.entries(all).map(([key, values]) => {
    const [name, labels = ''] = key.split(' ');
    return { series: `order_timeout_${name}{job="${job}",instance="${instance}",${labels}}`, values };
  });
}

function firing(input: ReturnType<typeof scraped>, alerts: string[]) {
  const expr = 'count by (alertname, job) (ALERTS{alertstate="firing"})';
  const samples = alerts.map((labels) => ({ labels: `{${labels}}`, value: 1 }));
  return { interval: '1m', input_series: input, promql_expr_test: [{ expr, eval_time: '100m', exp_samples: samples }] };
}

test('each fault fires its own rule and no other, and healthy workers fire none', async (t) => {
  const promtool = await findProgram({ name: 'promtool', command: 'promtool', packages: PACKAGES });
  const dir = await mkdtemp(join(tmpdir(), 'order-timeout-rules-'));
  t.onTestFinished(() => rm(dir, { recursive: true }));
  const gone = { can_cancel: '1x10 stale' };
  const tests = [
    firing(
      [
        ...scraped('healthy', 'new', HEALTHY),
        ...scraped('healthy', 'replaced', gone),
        ...scraped('vanished', 'a', gone),
        ...Object.entries(FAULTS).flatMap(([job, fault]) => scraped(job, 'a', { ...HEALTHY, ...fault })),
      ],
      [
        'alertname="OrderTimeoutNotCancelling",job="vanished"',
        ...Object.keys(FAULTS).map((job) => `alertname="OrderTimeout${job}",job="${job}"`),
      ],
    ),
    firing([], ['alertname="OrderTimeoutNotCancelling"']),
  ];
  await writeFile(join(dir, 'tests.yml'), stringify({ rule_files: [RULES], evaluation_interval: '1m', tests }));

  const { stdout } = await promisify(execFile)(promtool.path, ['test', 'rules', join(dir, 'tests.yml')], {
    env: promtool.env,
  });

  expect(stdout).toContain('SUCCESS');
  const { rules } = parse(await readFile(RULES, 'utf8')).groups[0];
  expect(rules.map(({ alert }) => alert)).toEqual(Object.keys(FAULTS).map((name) => `OrderTimeout${name}`));
});
