import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { freePort } from './ports.ts';

export interface Proxy {
  readonly port: number;
  /** Open connections go half-open: their traffic is dropped and neither end is told. New ones work. */
  silence(): void;
  /** Closes every connection and refuses new ones. */
  cut(): Promise<void>;
  /** Accepts connections again after `cut`. */
  restore(): Promise<void>;
}

/** A loopback TCP proxy that breaks as networks do. `cut` is also how to dispose of it. */
export async function openProxy(targetPort: number): Promise<Proxy> {
  const port = await freePort();
  const open = new Set<Socket>();
  const silenced = new WeakSet<Socket>();

  function forward(from: Socket, to: Socket): void {
    open.add(from);
    from.pipe(to);
    from.on('error', () => {
      if (!silenced.has(from)) to.destroy();
    });
    from.on('close', () => open.delete(from));
  }

  const server = createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    const target = connect({ host: '127.0.0.1', port: targetPort, noDelay: true, allowHalfOpen: true });
    forward(client, target);
    forward(target, client);
  });

  function silence(): void {
    for (const socket of open) {
      silenced.add(socket);
      socket.unpipe().resume();
    }
  }

  async function cut(): Promise<void> {
    for (const socket of open) socket.destroy();
    if (server.listening) await once(server.close(), 'close');
  }

  async function restore(): Promise<void> {
    if (!server.listening) await once(server.listen(port, '127.0.0.1'), 'listening');
  }

  await restore();
  return { port, silence, cut, restore };
}
