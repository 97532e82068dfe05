/** The history as a file. */
import { Readable } from 'node:stream';
import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { DAY } from '../../lib/time/units.ts';
import { iso, UsageError } from '../../ops/context.ts';
import { type History, history } from '../../ops/history.ts';
import { csvOf } from '../../ops/history-sheet.ts';
import { wordsFor } from './language.ts';
import type { Mappings } from './mappings.ts';
import { parse } from './requests.ts';

/** Both days are included. */
const daysSchema = z.object({ name: z.string().optional(), from: z.iso.date(), to: z.iso.date() });

export function serveDownload(app: FastifyInstance, mappings: Mappings): void {
  app.get('/history.csv', async (request, reply) => {
    const { name, from, to } = parse(daysSchema, request.query);
    const slots = mappings.named(name);
    const span = { since: from, until: iso(Date.parse(to) + DAY).slice(0, 10) };
    const histories: History[] = [];
    try {
      for (const slot of slots) histories.push(await history(mappings.running(slot), span));
    } catch (error) {
      const { history: says } = wordsFor(request.headers['accept-language']);
      return reply
        .code(error instanceof UsageError ? 400 : 503)
        .send(error instanceof UsageError ? says.badDays : says.failed);
    }
    async function* pages(): History['pages'] {
      for (const one of histories) yield* one.pages;
    }
    const [{ config }] = slots;
    return reply
      .type('text/csv; charset=utf-8')
      .header('content-disposition', `attachment; filename="${name ?? config.name}-${from}-${to}.csv"`)
      .send(Readable.from(csvOf(config, pages()), { objectMode: false }));
  });
}
