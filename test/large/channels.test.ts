import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startChannelShop } from '../support/channels.ts';

test('a worker loads the clients and SDKs of its own channels only', async (t) => {
  const shop = await startChannelShop(t);
  const hook = `export const load = (url, context, next) => (fs.writeSync(2, 'loaded ' + url + '\\n'), next(url, context));`;
  await writeFile(join(shop.dir, 'hook.mjs'), `import fs from 'node:fs'; ${hook}`);
  await writeFile(
    join(shop.dir, 'watch.mjs'),
    "(await import('node:module')).register('./hook.mjs', import.meta.url);",
  );
  async function loadedWith(channels) {
    const worker = await shop.spawn({ payment: { channels } }, { env: { NODE_OPTIONS: '--import ./watch.mjs' } });
    await worker.stop();
    return ['src/channels/', 'modules/alipay-sdk/', 'modules/stripe/'].filter((part) => worker.output.includes(part));
  }

  expect(await loadedWith([])).toEqual([]);
  expect(await loadedWith([shop.channels[2]])).toEqual(['src/channels/', 'modules/stripe/']);
});
