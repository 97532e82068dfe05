import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';

/** A port looks free until its server has started, and again while that is stopped. */
const given = new Set<number>();

/**
 * A free loopback port below the range that outgoing connections draw from (32768 and up), so that none of them
 * takes it while its server is stopped. The same holds for the port 10000 higher, which Redis Cluster also opens.
 */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < 100; attempt++) {
    const port = randomInt(12_000, 22_000);
    if (given.has(port)) continue;
    given.add(port);
    if (await canListen(port)) return port;
  }
  throw new Error('Cannot listen on 127.0.0.1: none of 100 ports from 12000 to 22000 was free.');
}

function canListen(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer().once('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });
}
