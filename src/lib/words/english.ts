/** The English catalogue, whose type the Chinese one must match. `text.ts` says how to add to it. */
import { ACTIONS } from './en/actions.ts';
import { DOUBTS, EVIDENCE } from './en/brakes.ts';
import { FAILURES } from './en/failures.ts';
import { NOTES } from './en/notes.ts';
import { ORDER } from './en/order.ts';
import { PAGE } from './en/page.ts';
import { ALERTS, PROBLEMS } from './en/problems.ts';
import { RECORDS } from './en/records.ts';
import { REFUSALS } from './en/refusals.ts';
import { STORY } from './en/story.ts';

export type Words = typeof ENGLISH;

export const ENGLISH = {
  ...PAGE,
  ...ORDER,
  ...ACTIONS,
  problems: { ...PROBLEMS, ...DOUBTS },
  alerts: ALERTS,
  /** A failure's few words, such as `HTTP 400`. They are stored in English. */
  reason: (reason: string): string => reason,
  messages: { ...NOTES, ...RECORDS, ...REFUSALS, ...EVIDENCE, ...FAILURES, ...STORY },
};
