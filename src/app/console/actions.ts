/** What the page's buttons post. Each calls the operation that the command of the same name does. */
import type { FastifyInstance } from 'fastify';
import { parseDuration } from '../../config/duration.ts';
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
import {
  approvalSchema,
  extensionSchema,
  lettersSchema,
  parse,
  placeSchema,
  resolutionSchema,
  stepSchema,
  undoSchema,
} from './requests.ts';

/** Resolves to what the operator is told. */
type Action = (context: RunningMapping, body: unknown, source: Text, words: Words) => Promise<string>;

export function serveActions(app: FastifyInstance, mappings: Mappings): void {
  const actions: Record<string, Action> = {
    async replay(context, body, source, words) {
      const { replayed } = await replay(context, parse(lettersSchema, body), source);
      return replayed > 0 ? words.done.replay(replayed) : words.done.noLetter;
    },
    async retry(context, body, source, words) {
      const { step } = parse(stepSchema.required(), body);
      const { retried, paused } = await retry(context, step, source);
      return words.done.retry(step, retried, paused);
    },
    async ignore(context, body, source, words) {
      const { ignored } = await ignore(context, parse(lettersSchema, body), source);
      return ignored > 0 ? words.done.ignore(ignored) : words.done.noLetter;
    },
    async pause(context, body, source, words) {
      const { changed } = await pause(context, parse(stepSchema, body).step, source);
      return changed ? words.done.pause : words.done.pausedAlready;
    },
    async resume(context, body, source, words) {
      const { ended, paused } = await resume(context, parse(stepSchema, body).step, source);
      const [done, left] = [ended, paused].map((steps) => sayStepList(steps, words));
      return [done ? words.done.resume(done) : words.done.noChange, left && words.done.stillPaused(left)]
        .join(' ')
        .trim();
    },
    async extend(context, body, source, words) {
      const { order, by } = parse(extensionSchema, body);
      await extend(context, await requireId(context, ID_PREFIX + order), by, source);
      return words.done.extend(order, words.duration(parseDuration(by)));
    },
    async 'undo-extend'(context, body, source, words) {
      const { order, id } = parse(undoSchema, body);
      await undoExtension(context, await requireId(context, ID_PREFIX + order), source, id);
      return words.done.undoExtend(order);
    },
    async approve(context, body, source, words) {
      const { order } = parse(approvalSchema, body);
      await approveLatePayment(context, order, source);
      return words.done.approve(order);
    },
    async resolve(context, body, source, words) {
      const { order, as } = parse(resolutionSchema, body);
      await resolveLatePayment(context, order, as, source);
      return words.done.resolve(order, words.late.as[as]);
    },
  };
  for (const [name, action] of Object.entries(actions)) {
    app.post(`/api/${name}`, async ({ body, query, ip, headers }, reply) => {
      const words = wordsFor(headers['accept-language']);
      try {
        const [slot, another] = mappings.named(parse(placeSchema, query).name);
        if (another) throw new UsageError('Name one shard.');
        return { message: await action(mappings.running(slot), body, { code: 'from the page', address: ip }, words) };
      } catch (error) {
        if (error instanceof UsageError) return await reply.code(400).send({ message: say(error.text, words) });
        mappings.context.shared.log.error({ err: error, action: name }, 'an action on the page failed');
        return await reply.code(503).send({ message: words.done.failed });
      } finally {
        mappings.reads.forget();
      }
    });
  }
}
