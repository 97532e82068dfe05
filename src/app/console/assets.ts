/** Everything that the page loads. `npm run build` copies `assets/` beside this file's output. */
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import type { FastifyInstance } from 'fastify';

const own = (name: string): URL => new URL(`assets/${name}`, import.meta.url);

export async function serveAssets(app: FastifyInstance): Promise<void> {
  const idiomorph = createRequire(import.meta.url).resolve('idiomorph/dist/idiomorph.esm.js');
  const assets = [
    ['page.css', 'text/css', own('page.css')],
    ['page.js', 'text/javascript', own('page.js')],
    ['icon.svg', 'image/svg+xml', own('icon.svg')],
    ['idiomorph.js', 'text/javascript', idiomorph],
  ] as const;
  for (const [name, type, file] of assets) {
    const content = await readFile(file);
    app.get(`/assets/${name}`, (_request, reply) => reply.type(`${type}; charset=utf-8`).send(content));
  }
}
