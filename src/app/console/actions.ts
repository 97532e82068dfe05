/** What the page's buttons post. Each calls the operation that the command of the same name does. */
import type { FastifyInstance } from 'fastify';
import type { JournalContext } from '../../ops/context.ts';
import { ignore, replay } from '../../ops/dead-letters.ts';
import { pause, resume } from '../../ops/pause.ts';
import { lettersSchema, parse, stepSchema } from './requests.ts';
import type { SharedReads } from './shared-reads.ts';
import type { Words } from './words/english.ts';
import { wordsFor } from './words/language.ts';

/** Resolves to what the operator is told. */
type Action = (body: unknown, source: string, words: Words) => Promise<string>;

export function serveActions(app: FastifyInstance, context: JournalContext, reads: SharedReads): void {
  const actions: Record<string, Action> = {
    async replay(body, source, words) {
      const { replayed } = await replay(context, parse(lettersSchema, body), source);
      return replayed > 0 ? words.done.replay(replayed) : words.done.noLetter;
    },
    async ignore(body, source, words) {
      const { ignored } = await ignore(context, parse(lettersSchema, body), source);
      return ignored > 0 ? words.done.ignore(ignored) : words.done.noLetter;
    },
    async pause(body, source, words) {
      await pause(context, parse(stepSchema, body).step, source);
      return words.done.pause;
    },
    async resume(body, source, words) {
      const { resumed } = await resume(context, parse(stepSchema, body).step, source);
      return resumed > 0 ? words.done.resume : words.done.noPause;
    },
  };
  for (const [name, action] of Object.entries(actions)) {
    app.post(`/api/${name}`, async ({ body, ip, headers }, reply) => {
      const message = await action(body, `page (${ip})`, wordsFor(headers['accept-language']));
      reads.forget();
      return reply.send({ message });
    });
  }
}
