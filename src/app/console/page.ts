/** Asks the operations for what the address names, and renders it. The browser refreshes by asking for it again. */
import type { FastifyInstance } from 'fastify';
import { baseNameOf } from '../../config/config.ts';
import type { Words } from '../../lib/words/english.ts';
import { verdictOn } from '../../observe/problems.ts';
import { charts } from '../../ops/charts.ts';
import { UsageError } from '../../ops/context.ts';
import { listDeadLetters, showDeadLetter } from '../../ops/dead-letters.ts';
import { explain } from '../../ops/explain.ts';
import { listLatePayments } from '../../ops/late-payments.ts';
import { answering, claimTo } from '../../ops/look-up.ts';
import { status } from '../../ops/status.ts';
import type { Slot } from '../mapping.ts';
import { wordsFor } from './language.ts';
import type { Mappings } from './mappings.ts';
import { boardName } from './queue-board.ts';
import { type Place, parse, placeSchema } from './requests.ts';
import { overviewPage, unreadablePage, wholePage } from './views/layout.ts';
import type { OverviewLine, Shown } from './views/view.ts';

const LETTERS_A_PAGE = 20;

export function servePage(app: FastifyInstance, mappings: Mappings): void {
  const { slots, baseNames } = mappings;
  const retention = Math.min(...slots.map(({ config }) => config.retention));
  app.get('/', async (request, reply) => {
    const asked = parse(placeSchema, request.query);
    const words = wordsFor(request.headers['accept-language']);
    const open = slots.find(({ config }) => slots.length === 1 || config.name === asked.name);
    const holders = !open && asked.order ? await holdersOf(mappings, asked.order) : [];
    const slot = open ?? (holders.length === 1 && holders[0]?.claim ? holders[0] : undefined);
    const place = { ...asked, name: slots.length > 1 ? slot?.config.name : undefined };
    const frame = { name: slot?.config.name ?? '', baseNames, retention, place, words };
    void reply.type('text/html; charset=utf-8');
    if (!slot) {
      const found = holders.map(({ config, claim }) => ({ name: config.name, asked: claim !== undefined }));
      const lines = await Promise.all(slots.map((one) => lineOf(mappings, one, words)));
      return reply.send(overviewPage(frame, lines, found).markup);
    }
    const shown = await read(mappings, slot, place, words).catch((error: unknown) =>
      mappings.describe(slot, error, words),
    );
    return typeof shown === 'string'
      ? reply.code(503).send(unreadablePage(frame, slot.running ? 'unreadable' : 'unstarted', shown).markup)
      : reply.send(wholePage({ ...frame, ...shown }).markup);
  });
}

async function holdersOf(mappings: Mappings, order: string): Promise<(Slot & { claim?: number })[]> {
  const claims = mappings.slots.map(async (slot) => ({
    ...slot,
    claim: await mappings.ask(slot, `claim ${order}`, (mapping) => claimTo(mapping, order)).catch(() => undefined),
  }));
  return answering(await Promise.all(claims));
}

function lineOf(mappings: Mappings, slot: Slot, words: Words): Promise<OverviewLine> {
  const { config } = slot;
  const names = { name: config.name, file: baseNameOf(config) };
  return mappings.facts(slot).then(
    (facts) => ({ ...names, ...verdictOn(facts, config) }),
    (error: unknown) => ({ ...names, problems: [], notices: [], failure: mappings.describe(slot, error, words) }),
  );
}

/** One question at a time, so that the page takes few of the connections that cancelling needs. */
async function read(mappings: Mappings, slot: Slot, place: Place, words: Words): Promise<Shown> {
  const { range = '1h', order, step, reason, after, letter } = place;
  const cause = { step, reason, class: place.class };
  const context = { ...mappings.running(slot), words };
  const ask = <Answer>(question: string, answer: () => Promise<Answer>): Promise<Answer> =>
    mappings.reads.get(`${slot.config.name} ${words.locale} ${question}`, answer);
  const shown: Shown = {
    status: await ask('status', () => status(context, context.outages.lasting())),
    charts: await ask(`charts ${range}`, () => charts(context, range)),
  };
  if (shown.status.latePayments > 0)
    shown.late = (await ask('late', () => listLatePayments(context, { limit: LETTERS_A_PAGE }))).items;
  if (step !== undefined) {
    shown.letters = await ask(`letters ${JSON.stringify([cause, after])}`, () =>
      listDeadLetters(context, cause, { after, limit: LETTERS_A_PAGE }),
    );
  }
  if (letter !== undefined) {
    shown.letter = await ask(`letter ${letter}`, () => showDeadLetter(context, letter).catch(unlessGone));
  }
  if (order) {
    // Only this reads the shop's table, so its failure should not take the rest of the page with it.
    shown.order = await ask(`order ${order}`, async () => {
      const story = await explain(context, order);
      const job = await context.queue.jobOf(slot.config, story.orderId).catch(() => undefined);
      return { ...story, job: job && `${boardName(slot.config, mappings.baseNames.length)}/${job}` };
    }).catch((error: unknown) => ({ orderId: order, failure: mappings.describe(slot, error, words) }));
  }
  return shown;
}

function unlessGone(error: unknown): undefined {
  if (!(error instanceof UsageError)) throw error;
}
