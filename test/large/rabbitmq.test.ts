/** Runs examples/rabbitmq/consumer.mjs as it stands, against a real broker. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { connect } from 'amqplib';
import { beforeAll, expect, test } from 'vitest';
import { startRabbitmq } from '../../scripts/servers/rabbitmq.ts';
import { startProxy } from '../support/proxy.ts';
import { redisUrl } from '../support/servers.ts';
import { startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const root = fileURLToPath(new URL('../../', import.meta.url));
/** Due before adoption, so that no scan finds it and only a message can. */
const UNSCANNED = { dueIn: -3_600_000 };

let broker;
let channel;
beforeAll(async () => {
  broker = await startRabbitmq();
  const connection = await connect(broker.url);
  channel = await connection.createChannel();
  return () => connection.close().finally(() => broker.remove());
}, 300_000);

const send = (id, ttl = 100) => channel.sendToQueue('order.delay', Buffer.from(id), { expiration: ttl });
const waiting = async () => (await channel.checkQueue('order.due')).messageCount;

async function startConsumer(t, shop, url = broker.url) {
  // Makes `order-timeout` mean the source, so that no build is needed.
  const tsconfig = join(shop.dir, 'tsconfig.json');
  await writeFile(
    tsconfig,
    JSON.stringify({ compilerOptions: { paths: { 'order-timeout': [`${root}src/index.ts`] } } }),
  );
  const env = { AMQP_URL: url, DATABASE_URL: shop.url, REDIS_URL: redisUrl(), PORT: '0', TSX_TSCONFIG_PATH: tsconfig };
  const child = spawn(process.execPath, ['--import', 'tsx', 'examples/rabbitmq/consumer.mjs'], {
    cwd: root,
    env: { ...process.env, ...env, LOG_LEVEL: 'info' },
  });
  t.onTestFinished(() => void child.kill('SIGKILL'));
  const exited = once(child, 'exit');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
  const printed = (text) =>
    until(
      `"${text}"`,
      () => {
        if (child.exitCode !== null) throw new Error(output);
        return output.includes(text);
      },
      40_000,
    );
  await printed('Consuming');
  return { printed, stop: async () => child.kill() && (await exited)[0] };
}

test('a delayed message cancels its order, spares a paid one, and is acknowledged', async (t) => {
  const shop = await startShop(t);
  const consumer = await startConsumer(t, shop);
  const [paid, unnamed, due] = await shop.addOrders(3, UNSCANNED);
  const fresh = await shop.addOrder({ dueIn: 600_000 });
  await shop.pay(paid);

  for (const id of [paid, fresh, 'not an id', '999', due, due]) send(id);
  expect(await shop.entriesIn('done')).toMatchObject([{ order_id: due, found_by: 'check' }]);
  // Its cancellation shows that the earlier checks have ended.
  const last = await shop.addOrder(UNSCANNED);
  send(last);
  await shop.cancelled(last);
  await consumer.printed(`"orderIds":["${last}"]`);

  expect(await consumer.stop()).toBe(0);
  expect(await Promise.all([paid, unnamed, fresh].map(shop.status))).toEqual(['PAID', 'UNPAID', 'UNPAID']);
  expect(await waiting()).toBe(0);
});

test('a message that cannot be checked stays with the broker, and a later consumer cancels its order', async (t) => {
  const shop = await startShop(t);
  const first = await startConsumer(t, shop);
  const id = await shop.addOrder(UNSCANNED);
  await shop.query('RENAME TABLE orders TO away');

  send(id);
  await first.printed("orders' doesn't exist");
  // Only a message that was requeued can reach a second consumer while the first is connected.
  let message;
  const { consumerTag } = await channel.consume('order.due', (delivered) => (message = delivered));
  await until('the requeued message', () => message);
  await channel.cancel(consumerTag);
  channel.nack(message);
  expect(await first.stop()).toBe(0);
  await until('the message to be back in its queue', async () => (await waiting()) === 1);

  await shop.query('RENAME TABLE away TO orders');
  await startConsumer(t, shop);
  await shop.cancelled(id);
});

test('the consumer finds its way back to a broker that was away', async (t) => {
  const shop = await startShop(t);
  const url = new URL(broker.url);
  const proxy = await startProxy(t, Number(url.port));
  url.port = String(proxy.port);
  const consumer = await startConsumer(t, shop, url.href);
  const id = await shop.addOrder(UNSCANNED);

  await proxy.cut();
  await consumer.printed('ECONNREFUSED');
  send(id);
  await proxy.restore();

  await shop.cancelled(id);
});
