/** What a request may say. The address holds all that is open on the page, so it can be reloaded or sent on. */
import { z } from 'zod';
import { RANGES } from '../../ops/charts.ts';
import { UsageError } from '../../ops/context.ts';

export const MAX_ORDER_ID = 510;

export const id = z.number().int().positive();
const idInAddress = z.coerce.number().pipe(id);
export const step = z.string().min(1).max(64);
export const cause = z.strictObject({
  step,
  reason: z.string().max(200),
  class: z.enum(['transient', 'permanent', 'unknown']),
});

export const placeSchema = z
  .object({
    ...cause.shape,
    /** The mapping that is open, where there are several. */
    name: z.string().max(64),
    range: z.enum(RANGES),
    order: z.string().trim().max(MAX_ORDER_ID),
    after: idInAddress,
    letter: idInAddress,
  })
  .partial();
export type Place = z.output<typeof placeSchema>;

export function parse<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  throw new UsageError(result.error.issues.map(({ path, message }) => [...path, message].join(': ')).join('. '));
}

/** Relative, so that it also holds under a proxy's prefix. */
export function addressOf(place: Place): string {
  const given = Object.entries(place).filter(([, value]) => value !== undefined);
  return `?${new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)])).toString()}`;
}
