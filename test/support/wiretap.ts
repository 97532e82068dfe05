import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import type { TestContext } from 'vitest';
import { formatWall } from '../../src/lib/time/zones.ts';

const HEADER = 4;
const QUERY = 3;
/** What the worker counts the database's time from. */
const EPOCH = "'1970-01-01 00:00:00'";

/** A way to a test's database that keeps the statements sent through it, and can make the server's clock seem fast. */
export async function startWiretap(t: TestContext, url: string) {
  const tap = { url: '', statements: [] as string[], fastBy: 0 };

  function pass(packet: Buffer) {
    if (packet[3] !== 0 || packet[HEADER] !== QUERY) return packet;
    // The driver may put two bytes of attributes first.
    tap.statements.push(packet.subarray(HEADER + (packet[HEADER + 1] === 0 ? 3 : 1)).toString());
    const epoch = `'${formatWall(-tap.fastBy).slice(0, 19)}'`;
    return Buffer.from(packet.toString('latin1').replaceAll(EPOCH, epoch), 'latin1');
  }

  const server = createServer({ noDelay: true }, (client) => {
    const target = connect({ host: '127.0.0.1', port: Number(new URL(url).port), noDelay: true });
    let unsent = Buffer.alloc(0);
    client.on('data', (data: Buffer) => {
      unsent = Buffer.concat([unsent, data]);
      while (unsent.length >= HEADER && unsent.length >= HEADER + unsent.readUIntLE(0, 3)) {
        const length = HEADER + unsent.readUIntLE(0, 3);
        target.write(pass(unsent.subarray(0, length)));
        unsent = unsent.subarray(length);
      }
    });
    target.on('error', () => client.destroy()).pipe(client);
    client.on('error', () => {}).on('close', () => target.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.onTestFinished(() => void server.close());
  const { port } = server.address() as AddressInfo;
  tap.url = Object.assign(new URL(url), { port, search: 'ssl-mode=disabled' }).href;
  return tap;
}
