import type { TestContext } from 'vitest';
import { openProxy, type Proxy } from '../../scripts/servers/proxy.ts';

/** A proxy to a loopback port, closed when the test ends. */
export async function startProxy(t: TestContext, targetPort: number): Promise<Proxy> {
  const proxy = await openProxy(targetPort);
  t.onTestFinished(() => proxy.cut());
  return proxy;
}
