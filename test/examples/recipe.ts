import { appendFile, cp, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { Webhook } from 'standardwebhooks';
import { expect, type TestContext } from 'vitest';
import { parse } from 'yaml';
import { WorkerProcess } from '../../scripts/worker-process.ts';
import { startMakers } from '../support/channels.ts';
import { COMMAND, type Loose, startSandbox } from '../support/sandbox.ts';
import { startService } from '../support/service.ts';
import { until } from '../support/until.ts';

const SECRET = `whsec_${Buffer.alloc(32, 7).toString('base64')}`;

/** Matches a DATETIME of about now, in a zone this many hours east. */
export function justNow(hoursEast: number) {
  return expect.toSatisfy((text) => Math.abs(Date.parse(`${text}Z`) - hoursEast * 3_600_000 - Date.now()) < 60_000);
}

/** Loads a recipe's own schema, and runs its own configurations. */
export async function startRecipe(t: TestContext, name: string) {
  const file = (path: string) => readFile(new URL(`../../examples/${name}/${path}`, import.meta.url), 'utf8');
  const sandbox = await startSandbox(t);
  await sandbox.query(await file('schema.sql'));
  const tables = (await sandbox.query('SHOW TABLES')).map((row) => String(Object.values(row)[0]));
  const snapshot = () => Promise.all(tables.map((table) => sandbox.query(`SELECT * FROM \`${table}\``)));
  const endpoint = await startService(t);
  let before: Loose[][] = [];

  return {
    ...sandbox,
    /** Stands for the shop's endpoint: checks the signature, then runs `sql` for the order. */
    shopCancelsWith(sql: string) {
      endpoint.reply = async ({ raw, headers, orderId }) => {
        new Webhook(SECRET).verify(raw, headers as Loose);
        await sandbox.query(sql.replaceAll(':id', String(BigInt(orderId))));
        return 200;
      };
    },
    /** Adds the README's channel to the configuration, with stand-ins for its accounts. */
    async closeTrades() {
      const makers = await startMakers(t);
      const { payment } = parse(/```yaml\n(payment:[^`]+)```/.exec(await file('README.md'))[1]);
      const [channel] = payment.channels;
      for (const [key, { account }] of Object.entries(makers).filter(([maker]) => maker in channel)) {
        expect([...Object.keys(channel[key]), 'url']).toEqual(Object.keys(account));
        channel[key] = account;
      }
      sandbox.config.payment = payment;
      return makers;
    },
    calls: () => endpoint.calls.map(({ body }) => body.data).toSorted((a, b) => a.orderId - b.orderId),
    /** Runs a worker until the journal has this many entries at rest, and one more scan has passed. */
    async run(entries: number, configuration = 'order-timeout.yaml') {
      before = await snapshot();
      const yaml = (await file(configuration))
        .replace(/\$\{SHOP_URL}/, endpoint.url)
        .replace(/\$\{HOOK_SECRET}/, SECRET);
      const worker = await sandbox.worker({ ...parse(yaml), console: false });
      const resting = "SELECT COUNT(*) FROM order_timeout_journal WHERE state <> 'open'";
      await until(`${entries} entries at rest`, async () => (await sandbox.value(resting)) >= entries);
      const lastScan = 'SELECT MAX(scanned_at) FROM order_timeout_mappings';
      const scannedAt = await sandbox.value(lastScan);
      await until('another scan', async () => (await sandbox.value(lastScan)) > scannedAt);
      await worker.stop();
    },
    /** The command, on the recipe's whole folder. */
    async runFolder() {
      const env = {
        DATABASE_URL: sandbox.url,
        REDIS_URL: sandbox.config.redis,
        SHOP_URL: endpoint.url,
        HOOK_SECRET: SECRET,
      };
      const folder = join(sandbox.dir, 'recipe');
      await cp(new URL(`../../examples/${name}`, import.meta.url), folder, { recursive: true });
      await appendFile(join(folder, 'order-timeout.yaml'), 'console: false\n');
      const worker = new WorkerProcess(folder, { cwd: sandbox.dir, entry: COMMAND, env });
      t.onTestFinished(() => worker.stop().then(() => {}));
      await worker.ready;
    },
    /** By table, each row that the last run changed, added or removed: its first column, and what differs. */
    async changes() {
      const after = await snapshot();
      const changed = tables.map(
        (table, index) => [table, difference(before[index] ?? [], after[index] ?? [])] as const,
      );
      return Object.fromEntries(changed.filter(([, rows]) => rows.length > 0));
    },
  };
}

function difference(before: Loose[], after: Loose[]) {
  const keyOf = (row: Loose) => Object.values(row)[0];
  const removed = before.filter((row) => !after.some((other) => keyOf(other) === keyOf(row)));
  const changed = after.flatMap((row) => {
    const old = before.find((other) => keyOf(other) === keyOf(row));
    if (isDeepStrictEqual(old, row)) return [];
    const columns = Object.entries(row).filter(
      ([column, value], index) => index === 0 || !isDeepStrictEqual(old?.[column], value),
    );
    return [Object.fromEntries(columns)];
  });
  return [...changed, ...removed.map((row) => ({ removed: keyOf(row) }))];
}
