/** What the page's buttons post. Each calls the operation that the command of the same name does. */
import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { parseDuration } from '../../config/duration.ts';
import { RESOLUTIONS } from '../../db/journal/entries.ts';
import type { Words } from '../../lib/words/english.ts';
import { say, sayStepList, type Text } from '../../lib/words/text.ts';
import { UsageError } from '../../ops/context.ts';
import { ignore, replay } from '../../ops/dead-letters.ts';
import { extend, undoExtension } from '../../ops/extend.ts';
import { approveLatePayment, resolveLatePayment } from '../../ops/late-payments.ts';
import { ID_PREFIX, requireId } from '../../ops/look-up.ts';
import { pause, resume } from '../../ops/pause.ts';
import { retry } from '../../ops/retry.ts';
import type { RunningMapping } from '../mapping.ts';
import { wordsFor } from './language.ts';
import type { Mappings } from './mappings.ts';
import { cause, id, MAX_ORDER_ID, parse, placeSchema, step } from './requests.ts';

/** Resolves to what the operator is told. */
type Action<Body> = (context: RunningMapping, body: Body, source: Text, words: Words) => Promise<string>;

const order = z.string().min(1).max(MAX_ORDER_ID);
/** Never empty, so that a slip cannot select every letter. */
const letters = z.union([z.strictObject({ id }).transform((one) => ({ ids: [one.id] })), cause], {
  error: 'Name a letter by its id, or a group by its step, reason and class',
});

export function serveActions(app: FastifyInstance, mappings: Mappings): void {
  function on<Body>(name: string, schema: z.ZodType<Body>, action: Action<Body>): void {
    app.post(`/api/${name}`, async ({ body, query, ip, headers }, reply) => {
      const words = wordsFor(headers['accept-language']);
      const source: Text = { code: 'from the page', address: ip };
      try {
        const [slot, another] = mappings.named(parse(placeSchema, query).name);
        if (another) throw new UsageError('Name one shard.');
        return { message: await action(mappings.running(slot), parse(schema, body), source, words) };
      } catch (error) {
        if (error instanceof UsageError) return await reply.code(400).send({ message: say(error.text, words) });
        mappings.shared.log.error({ err: error, action: name }, 'an action on the page failed');
        return await reply.code(503).send({ message: words.done.failed });
      } finally {
        mappings.reads.forget();
      }
    });
  }

  on('replay', letters, async (context, filter, source, { done }) => {
    const { replayed } = await replay(context, filter, source);
    return replayed > 0 ? done.replay(replayed) : done.noLetter;
  });
  on('ignore', letters, async (context, filter, source, { done }) => {
    const { ignored } = await ignore(context, filter, source);
    return ignored > 0 ? done.ignore(ignored) : done.noLetter;
  });
  on('retry', z.strictObject({ step }), async (context, body, source, { done }) => {
    const { retried, paused } = await retry(context, body.step, source);
    return done.retry(body.step, retried, paused);
  });
  on('pause', z.strictObject({ step }).partial(), async (context, body, source, { done }) => {
    const { changed } = await pause(context, body.step, source);
    return changed ? done.pause : done.pausedAlready;
  });
  on('resume', z.strictObject({ step }).partial(), async (context, body, source, words) => {
    const { ended, paused } = await resume(context, body.step, source);
    const said = ended.length > 0 ? words.done.resume(sayStepList(ended, words)) : words.done.noChange;
    return paused.length > 0 ? `${said} ${words.done.stillPaused(sayStepList(paused, words))}` : said;
  });
  on('extend', z.strictObject({ order, by: z.string().max(32) }), async (context, body, source, words) => {
    await extend(context, await requireId(context, ID_PREFIX + body.order), body.by, source);
    return words.done.extend(body.order, words.duration(parseDuration(body.by)));
  });
  on('undo-extend', z.strictObject({ order, id }), async (context, body, source, { done }) => {
    await undoExtension(context, await requireId(context, ID_PREFIX + body.order), source, body.id);
    return done.undoExtend(body.order);
  });
  on('approve', z.strictObject({ order }), async (context, body, source, { done }) => {
    await approveLatePayment(context, body.order, source);
    return done.approve(body.order);
  });
  on('resolve', z.strictObject({ order, as: z.enum(RESOLUTIONS) }), async (context, body, source, words) => {
    await resolveLatePayment(context, body.order, body.as, source);
    return words.done.resolve(body.order, words.late.as[body.as]);
  });
}
