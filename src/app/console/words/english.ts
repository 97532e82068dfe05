/** The catalogue, and an order's summary as the commands print them. */
import { ENGLISH as CATALOGUE } from '../../../lib/words/english.ts';
import type { Explanation } from '../../../ops/explain.ts';

export type Words = typeof ENGLISH;

export const ENGLISH = {
  ...CATALOGUE,
  order: { ...CATALOGUE.order, summary: ({ summary }: Explanation): string => summary },
};
