/** Asks the operations for what the address names, and renders it. The browser refreshes by asking for it again. */
import type { FastifyInstance } from 'fastify';
import { messageOf } from '../errors.ts';
import { charts } from '../operations/charts.ts';
import { type ShopContext, UsageError } from '../operations/context.ts';
import { listDeadLetters, showDeadLetter } from '../operations/dead-letters.ts';
import { explain } from '../operations/explain.ts';
import { status } from '../operations/status.ts';
import type { Outages } from '../recovery/outages.ts';
import type { Redact } from '../secrets.ts';
import { nameDatabase } from '../sql/connect.ts';
import { type Place, parse, placeSchema } from './requests.ts';
import type { SharedReads } from './shared-reads.ts';
import { unreadablePage, wholePage } from './views/layout.ts';
import type { Shown } from './views/view.ts';
import { wordsFor } from './words/language.ts';

type PageParts = ShopContext & { outages: Outages; redact: Redact };

const LETTERS_A_PAGE = 20;

export function servePage(app: FastifyInstance, parts: PageParts, reads: SharedReads): void {
  const { config, redact } = parts;
  app.get('/', async (request, reply) => {
    const place = parse(placeSchema, request.query);
    const frame = { name: config.name, place, words: wordsFor(request.headers['accept-language']) };
    const shown = await read(parts, reads, place).catch((error: unknown) =>
      redact(`${nameDatabase(config.database)}: ${messageOf(error)}`),
    );
    void reply.type('text/html; charset=utf-8');
    return typeof shown === 'string'
      ? reply.code(503).send(unreadablePage(frame, shown).markup)
      : reply.send(wholePage({ ...frame, ...shown }).markup);
  });
}

/** One question at a time, so that the page takes few of the connections that cancelling needs. */
async function read(parts: PageParts, reads: SharedReads, place: Place): Promise<Shown> {
  const { range = '1h', order, step, reason, after, letter } = place;
  const cause = { step, reason, class: place.class };
  const shown: Shown = {
    status: await reads.get('status', () => status(parts, parts.outages.lasting())),
    charts: await reads.get(`charts ${range}`, () => charts(parts, range)),
  };
  if (step !== undefined) {
    shown.letters = await reads.get(`letters ${JSON.stringify([cause, after])}`, () =>
      listDeadLetters(parts, cause, { after, limit: LETTERS_A_PAGE }),
    );
  }
  if (letter !== undefined) {
    shown.letter = await reads.get(`letter ${letter}`, () => showDeadLetter(parts, letter).catch(unlessGone));
  }
  if (order) {
    // Only this reads the shop's table, so its failure should not take the rest of the page with it.
    shown.order = await reads
      .get(`order ${order}`, () => explain(parts, order))
      .catch((error: unknown) => ({ orderId: order, failure: parts.redact(messageOf(error)) }));
  }
  return shown;
}

function unlessGone(error: unknown): undefined {
  if (!(error instanceof UsageError)) throw error;
}
