/** A transaction for each message that the dead-letter exchange delivers, acknowledged after the commit. */
import { connect } from 'amqplib';
import { cancelOrders } from './cancel.ts';
import { DUE_QUEUE, type Peer } from './peer.ts';

export const consume: Peer = async (pool, { broker, concurrency }) => {
  const channel = await (await connect(broker, { noDelay: true })).createChannel();
  // Enough in hand that no connection waits for the broker.
  await channel.prefetch(8 * concurrency);
  await channel.consume(DUE_QUEUE, (message) => {
    if (message) void cancelOrders(pool, [Number(message.content.toString())]).then(() => channel.ack(message));
  });
};
