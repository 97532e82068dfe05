/** What the buyers and the mail service do. What comes of it is for the narrator to find in the database. */
import { execFile } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { Wechat } from '../channels/wechat.ts';
import { commandLine } from '../worker-process.ts';
import type { Mailer } from './mailer.ts';
import type { Narrator } from './narrator.ts';
import { heading, showEvent } from './screen.ts';
import { type Order, PRODUCTS, type Product, type Shop } from './shop.ts';

export type Cast = { shop: Shop; mailer: Mailer; wechat: Wechat; narrator: Narrator };

const SECONDS_TO_PAY = 4;
/** Time to read. */
const BEAT_MS = 800;

const SCENES: Record<string, (cast: Cast) => Promise<void>> = {
  'One buyer pays, and one walks away': async ({ shop, narrator }) => {
    const paid = await place(shop, 1, 'teapot');
    const abandoned = await place(shop, 2, 'mug');
    await shop.pay(paid);
    await narrator.told(abandoned, 'emailed');
  },

  'One pays in the last instant, and one just too late': async ({ shop, narrator }) => {
    const inTime = await place(shop, 1, 'lamp');
    const tooLate = await place(shop, 3, 'teapot');
    await shop.pay(inTime, () => sleep(Math.max(0, inTime.deadline - 30 - Date.now())));
    await narrator.told(tooLate, 'emailed');
    if (!(await shop.pay(tooLate))) showEvent(tooLate.id, 'magenta', 'refused', 'the payment came too late');
  },

  'One has longer to pay, and is reminded in time': async ({ shop, narrator }) => {
    const order = await place(shop, 1, 'lamp', 12);
    await narrator.told(order, 'reminded');
    await shop.pay(order);
    await narrator.told(order, 'paid');
  },

  'One keeps a WeChat Pay code open, and its trade is closed first': async ({ shop, wechat, narrator }) => {
    const order = await place(shop, 1, 'mug');
    wechat.open(String(order.id));
    await shop.chooseWechat(order);
    await narrator.told(order, 'emailed');
    if (!wechat.pay(String(order.id))) showEvent(order.id, 'magenta', 'refused', 'the code takes no money any more');
  },

  'Redis loses a key, and the order is still cancelled': async ({ shop, narrator }) => {
    const order = await place(shop, 4, 'mug');
    await shop.loseKey(order);
    showEvent(order.id, 'magenta', 'key lost', 'no expiry event will come');
    await narrator.told(order, 'emailed');
  },

  'The mail service stumbles, and the call is retried': async ({ shop, mailer, narrator }) => {
    mailer.failures = 2;
    await narrator.told(await place(shop, 2, 'lamp'), 'emailed');
  },

  'The mail service stays down, and nothing is dropped': async ({ shop, mailer, narrator }) => {
    mailer.failures = Number.POSITIVE_INFINITY;
    await narrator.told(await place(shop, 1, 'teapot'), 'dead letter');
    mailer.failures = 0;
  },
};

export async function showRehearsal({ shop }: Cast, config: string, env: NodeJS.ProcessEnv): Promise<void> {
  heading('First, a rehearsal on a real order: order-timeout rehearse');
  const order = await shop.place(2, 'lamp', 60);
  const command = [...commandLine(), 'rehearse', '--config', config];
  const { stdout } = await promisify(execFile)(process.execPath, command, { env: { ...process.env, ...env } });
  console.log(stdout.replace(/^(?=.)/gm, '  '));
  await shop.pay(order);
  await sleep(BEAT_MS);
}

export async function tellStory(cast: Cast): Promise<void> {
  for (const [index, [title, play]] of Object.entries(SCENES).entries()) {
    heading(`${index + 1}. ${title}`);
    await play(cast);
    await sleep(BEAT_MS);
  }
}

/** Orders for the operator page to show. They come quietly, so that its address stays on the screen. */
export async function keepTrading({ shop }: Cast): Promise<never> {
  for (;;) {
    const product = PRODUCTS[randomInt(PRODUCTS.length)] ?? 'mug';
    const order = await shop.place(1, product, SECONDS_TO_PAY);
    await sleep(randomInt(500, 2500));
    if (randomInt(3) === 0) await shop.pay(order);
  }
}

async function place(shop: Shop, quantity: number, product: Product, seconds = SECONDS_TO_PAY): Promise<Order> {
  const order = await shop.place(quantity, product, seconds);
  showEvent(order.id, 'reset', 'placed', `${quantity} × ${product}, ${seconds} s to pay`);
  await sleep(BEAT_MS);
  return order;
}
