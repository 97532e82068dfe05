/** A seed's configuration, with the built-in WeChat Pay and its refund in place of the two hooks, and a reminder. */
import { cp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import type { Wechat } from '../channels/wechat.ts';

/** Writes it into `dir`, and returns its path. */
export async function withBuiltInChannel(config: string, { account }: Wechat, dir: string): Promise<string> {
  const keys = {
    ...parse(await readFile(config, 'utf8')),
    payment: { channels: [{ when: 'by_channel', wechat: account }] },
    onLatePayment: [{ name: 'refund', refund: true }],
    reminders: [{ name: 'remind', before: '2s', http: { url: '${SERVICES_URL}/remind', timeout: '2s' } }],
  };
  const file = join(dir, 'order-timeout.yaml');
  await writeFile(file, stringify(keys));
  await cp(new URL('mailer.mjs', import.meta.url), join(dir, 'mailer.mjs'));
  return file;
}
