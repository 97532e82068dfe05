import type { Words } from './english.ts';
import { ACTIONS } from './zh/actions.ts';
import { DOUBTS, EVIDENCE } from './zh/brakes.ts';
import { FAILURES, reason } from './zh/failures.ts';
import { NOTES } from './zh/notes.ts';
import { ORDER } from './zh/order.ts';
import { PAGE } from './zh/page.ts';
import { ALERTS, PROBLEMS } from './zh/problems.ts';
import { RECORDS } from './zh/records.ts';
import { REFUSALS } from './zh/refusals.ts';
import { STORY } from './zh/story.ts';

export const CHINESE: Words = {
  ...PAGE,
  ...ORDER,
  ...ACTIONS,
  problems: { ...PROBLEMS, ...DOUBTS },
  alerts: ALERTS,
  reason,
  messages: { ...NOTES, ...RECORDS, ...REFUSALS, ...EVIDENCE, ...FAILURES, ...STORY },
};
