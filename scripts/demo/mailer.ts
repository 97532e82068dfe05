import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

/** `failures` is how many of the coming calls it will refuse. */
export type Mailer = { url: string; failures: number };

/** The service behind the `email-buyer` step. */
export async function startMailer(): Promise<Mailer> {
  const mailer = { url: '', failures: 0 };
  const server = createServer((request, response) => {
    request.resume();
    if (mailer.failures === 0) return void response.end();
    mailer.failures--;
    response.writeHead(503).end('the mail server is down');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  mailer.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/order-cancelled`;
  return mailer;
}
