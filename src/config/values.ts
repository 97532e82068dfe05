/** The schema's single values. No message repeats a value, since any of them may be a secret. */
import { z } from 'zod';
import { parseDuration, UNITS } from './duration.ts';
import { ConfigError } from './error.ts';

/** A transform that reports the ConfigError of `read` as a problem of its key. */
export function reading<In, Out>(read: (value: In) => Out | Promise<Out>) {
  return async (input: In, context: z.core.$RefinementCtx): Promise<Out> => {
    try {
      return await read(input);
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      context.issues.push({ code: 'custom', message: error.message, input });
      return z.NEVER;
    }
  };
}

/** Text that `read` makes a value of. */
export function fromText<Out>(read: (text: string) => Out) {
  return z.string().transform(reading(read));
}

/** Files and variables give text, so text may spell a number or a boolean. */
function spelled<Value>(schema: z.ZodType<Value, Value>, read: (text: string) => unknown): z.ZodType<Value, Value> {
  const either = z.preprocess((value) => (typeof value === 'string' ? (read(value.trim()) ?? value) : value), schema);
  return either as z.ZodType<Value, Value>;
}

/** So that one file serves staging and production, an empty variable can stand for a key that is left out. */
export function absentIf<Schema extends z.ZodType>(isEmpty: (given: unknown) => boolean, schema: Schema): Schema {
  return z.preprocess((given) => (isEmpty(given) ? undefined : given), schema) as z.ZodType as Schema;
}

export function integer(least: number, most: number): z.ZodType<number, number> {
  const error = `must be a whole number from ${least} to ${most}.`;
  const schema = z.int({ error }).min(least, { error }).max(most, { error });
  return spelled(schema, (digits) => (/^\d+$/.test(digits) ? Number(digits) : undefined));
}

export function boolean<Value extends boolean>(schema: z.ZodType<Value, Value>): z.ZodType<Value, Value> {
  return spelled(schema, (word) => (/^(true|false)$/i.test(word) ? word.toLowerCase() === 'true' : undefined));
}

export const text = z.string().regex(/\S/, 'is empty. Give it a value, or remove the key.');

/** Empty means none, so that `${PASSWORD:-}` can leave it out. */
export const credential = z.string().transform((value) => value || undefined);

/** A key whose items are all commented out is null. */
export function list<Item extends z.ZodType>(item: Item) {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

export const durationText = z.string({
  error: ({ input }) => (typeof input === 'number' ? "the duration has no unit. Write it like '30s'." : undefined),
});

export function parsePositiveDuration(written: string): number {
  const ms = parseDuration(written);
  if (ms === 0) throw new ConfigError('must be longer than zero, such as 30s or 15m.');
  return ms;
}

export const duration = durationText.transform(reading(parseDuration));
export const positiveDuration = durationText.transform(reading(parsePositiveDuration));
export const callTimeout = positiveDuration.refine((ms) => ms <= UNITS.days, 'too long. The most is 24h.');
export const DEFAULT_CALL_TIMEOUT = 10_000;

const IDENTIFIER = /`([^`.?\0]{1,64})`|([\p{L}\p{N}_$-]{1,64})/u.source;

function identifier(pattern: string, fix: string) {
  return fromText((written) => {
    if (!new RegExp(`^(?:${pattern})$`, 'u').test(written.trim())) throw new ConfigError(fix);
    return written.trim().replaceAll('`', '');
  });
}

export const column = identifier(
  IDENTIFIER,
  "must be one column's name, with no table. Only deadline and timeoutFrom take an expression, as { sql }.",
);
export const table = identifier(
  `(?:(?:${IDENTIFIER})\\.)?(?:${IDENTIFIER})`,
  "must be a table's name, such as orders or shop.orders, with no alias.",
);
