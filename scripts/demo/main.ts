/** `npm run demo`. The servers and the worker end with this process, however it ends. */
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Redis } from 'ioredis';
import { createPool } from 'mysql2/promise';
import { orderTimeouts } from '../../src/client.ts';
import { MAKER_KEY, SHOP_KEY } from '../channels/stand-in.ts';
import { Wechat } from '../channels/wechat.ts';
import { startMysql } from '../servers/mysql.ts';
import { freePort } from '../servers/ports.ts';
import { startRedis } from '../servers/redis.ts';
import { WorkerProcess } from '../worker-process.ts';
import { checkBooks } from './books.ts';
import { startMailer } from './mailer.ts';
import { Narrator } from './narrator.ts';
import { heading, paint } from './screen.ts';
import { createShop, Shop } from './shop.ts';
import { type Cast, keepTrading, showRehearsal, tellStory } from './story.ts';

const CONFIG = fileURLToPath(new URL('order-timeout.yaml', import.meta.url));

// Until the books have been checked, an interrupted demo has shown nothing.
process.exitCode = 130;
process.on('SIGINT', () => {
  console.log('\nStopped. The worker, the servers and their data go with the demo.');
  process.exit();
});

try {
  await demo();
} catch (error) {
  console.error(`\nThe demo failed. ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}
process.exit();

async function demo(): Promise<void> {
  console.log(`${paint('bold', 'order-timeout')} cancels unpaid orders: on time, never a paid one, exactly once.\n`);
  console.log(paint('dim', 'Starting a throwaway database and Redis'));
  const mysql = await startMysql();
  const redis = await startRedis();
  const mailer = await startMailer();
  const wechat = await new Wechat().start();
  await createShop(mysql.url());

  console.log(paint('dim', `Starting a worker with ${relative('.', CONFIG)}`));
  const env = {
    DATABASE_URL: mysql.url('shop'),
    REDIS_URL: redis.url(),
    MAILER_URL: mailer.url,
    WECHAT_URL: wechat.url,
    WECHAT_PRIVATE_KEY: SHOP_KEY.privatePem,
    WECHAT_PUBLIC_KEY: MAKER_KEY.publicPem,
    CONSOLE_PORT: String(await freePort()),
  };
  const worker = new WorkerProcess(CONFIG, { env });
  const page = String((await worker.ready).console);
  const crashed = worker.exited.then((code) => {
    throw new Error(`The worker exited with ${code}:\n${worker.output}`);
  });

  const db = createPool({ uri: mysql.url('shop'), timezone: 'Z', allowPublicKeyRetrieval: true });
  const cast = {
    shop: new Shop(db, orderTimeouts(new Redis(redis.url()))),
    mailer,
    wechat,
    narrator: new Narrator(db),
  };
  async function play(): Promise<void> {
    await showRehearsal(cast, CONFIG, env);
    await tellStory(cast);
    const right = await checkBooks(db);
    process.exitCode = right ? 0 : 1;
    if (right && process.stdout.isTTY) await stayOpen(cast, page);
  }
  await Promise.race([play(), cast.narrator.run(), crashed]);
}

async function stayOpen(cast: Cast, page: string): Promise<void> {
  heading('Your turn');
  console.log(`  The mail service is back. Replay the dead letter on the operator page,
  and watch it go through here. More orders keep coming for the charts.

  Operator page  ${paint(['cyan', 'underline'], new URL('/', page).href)}
  Bull Board     ${paint(['cyan', 'underline'], new URL('/queues', page).href)}

  ${paint('dim', 'Ctrl-C stops everything.')}\n`);
  await cast.narrator.ignoreNewOrders();
  await keepTrading(cast);
}
