import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { startProxy } from '../support/proxy.ts';
import { redisUrl } from '../support/servers.ts';

const redisPort = Number(new URL(redisUrl()).port);

async function ping(port) {
  const socket = connect(port, '127.0.0.1');
  socket.write('PING\r\n');
  expect(String(await once(socket, 'data'))).toBe('+PONG\r\n');
  return socket;
}

test('a silenced connection stays open and hears nothing, while a new one works', async (t) => {
  const proxy = await startProxy(t, redisPort);
  const old = await ping(proxy.port);
  const heardBefore = old.bytesRead;

  proxy.silence();
  old.write('QUIT\r\n');
  await ping(proxy.port);

  expect(old.bytesRead).toBe(heardBefore);
  expect(old.readyState).toBe('open');
});

test('a cut proxy closes connections and refuses new ones until it is restored', async (t) => {
  const proxy = await startProxy(t, redisPort);
  const old = await ping(proxy.port);

  await Promise.all([once(old, 'close'), proxy.cut()]);
  await expect(ping(proxy.port)).rejects.toThrow('ECONNREFUSED');

  await proxy.restore();
  await ping(proxy.port);
});
