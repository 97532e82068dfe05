// Hands the order ids in a shop's delayed messages to the worker. Needs AMQP_URL, DATABASE_URL and REDIS_URL.
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'amqplib';
import { startWorker } from 'order-timeout';

const DELAY_QUEUE = 'order.delay';
const EXCHANGE = 'order.timeout';
const DUE_QUEUE = 'order.due';

if (!process.env.AMQP_URL) throw new Error('Set AMQP_URL, as in amqp://user:password@host:5672.');

const worker = await startWorker({
  orders: {
    table: 'orders',
    id: 'id',
    unpaid: "status = 'UNPAID'",
    cancel: "status = 'CANCELLED'",
    deadline: 'expires_at',
    timezone: 'UTC',
  },
  console: { port: Number(process.env.PORT ?? 3900) },
});

// `consume` runs again after each reconnect. While the broker is away, the worker's scan finds the orders.
const connection = await connect(process.env.AMQP_URL, { recovery: { setup: consume, waitForConnect: false } });
for (const event of ['error', 'disconnect', 'connect-failed']) {
  connection.on(event, (error) => console.error(`RabbitMQ: ${error.message}`));
}

for (const signal of ['SIGTERM', 'SIGINT']) {
  // The broker delivers again whatever has not been acknowledged.
  process.once(signal, () => void connection.close().finally(() => worker.stop()));
}

async function consume(model) {
  const channel = await model.createChannel();
  // Nothing reads the delay queue. A message waits there until its TTL ends, and is then dead-lettered.
  await channel.assertQueue(DELAY_QUEUE, { deadLetterExchange: EXCHANGE, deadLetterRoutingKey: DUE_QUEUE });
  await channel.assertExchange(EXCHANGE, 'direct');
  await channel.assertQueue(DUE_QUEUE);
  await channel.bindQueue(DUE_QUEUE, EXCHANGE, DUE_QUEUE);
  // Checks that run at the same time share a transaction.
  await channel.prefetch(200);
  await channel.consume(DUE_QUEUE, (message) => {
    // Answering fails if the channel has closed, and then the broker has taken the message back already.
    if (message) handle(channel, message).catch(() => {});
  });
  console.log(`Consuming ${DUE_QUEUE}`);
}

async function handle(channel, message) {
  try {
    await worker.check([message.content.toString()]);
  } catch {
    // MySQL could not be asked, and the worker has logged why. Without the wait, the message would spin.
    await sleep(1000);
    return channel.nack(message, false, true);
  }
  channel.ack(message);
}
