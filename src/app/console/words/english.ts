/** The catalogue, and an order's summary as the commands print them. */
import { ENGLISH as CATALOGUE } from '../../../lib/words/english.ts';
import type { Explanation } from '../../../ops/explain.ts';

export type Words = typeof ENGLISH;

export const ENGLISH = {
  ...CATALOGUE,
  /** For what the worker has stored in English. */
  own: (text: string): string => text,
  order: { ...CATALOGUE.order, summary: ({ summary }: Explanation): string => summary },
};
