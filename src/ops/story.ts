/** What has happened to an order, as far as its journal shows. Pure. */
import { type Config, stepAt } from '../config/config.ts';
import { type Entry, isWaiting, recordOf, stepsOwed } from '../db/journal/entries.ts';
import { extensionsIn } from '../db/journal/extensions.ts';
import { awaitsApproval } from '../db/journal/late-payments.ts';
import { stepOf } from '../db/journal/reminders.ts';
import type { Words } from '../lib/words/english.ts';
import { say, type Text, textOf } from '../lib/words/text.ts';
import { iso } from './context.ts';
import type { AttemptView } from './dead-letters.ts';
import { amountsOf, olderMissedOf, type Restored, unrecordedSteps } from './history.ts';
import type { Standing } from './standing.ts';

/** `at` is `null` for what has not happened. `until` is a time that ends the sentence. */
export type Event = { at: string | null } & ({ text: string; until?: string } | { attempt: AttemptView });
type Unworded = [at: number | null, text: Text, until?: number];

/** Oldest first. */
export function storyOf(config: Config, standing: Standing, attempts: AttemptView[], words: Words): Event[] {
  const work = standing.entries.filter(({ kind }) => kind !== 'extension');
  const worded = ([at, text, until]: Unworded): Event => ({
    at: iso(at),
    text: say(text, words),
    until: iso(until) ?? undefined,
  });
  const events = [
    ...[...extensions(standing), ...standing.reminders.flatMap(unsent), ...work.flatMap(beginning)].map(worded),
    ...attempts.map((attempt) => ({ at: attempt.at, attempt })),
    ...work.flatMap((entry) => [...commit(config, entry), ...ending(entry), ...stepsLeft(config, entry)]).map(worded),
  ];
  const timeOf = ({ at }: Event): number => (at === null ? Number.MAX_SAFE_INTEGER : Date.parse(at));
  return events.toSorted((a, b) => timeOf(a) - timeOf(b));
}

function extensions({ order, entries }: Standing): Unworded[] {
  // Where release 0.2 did not keep the first deadline, the shop's row has it, unless its time has changed since.
  const inShop =
    order && (order.unpaid || entries.some(({ storedTime }) => storedTime === order.storedTime))
      ? order.deadline
      : null;
  const told = new Set([null, ...entries.map(({ deadlineAt }) => deadlineAt)]);
  const events: Unworded[] = [];
  for (const { entry, from = inShop, until, takenBackAt } of extensionsIn(entries)) {
    if (!told.has(from)) events.push([from, { code: 'story.first-deadline' }]);
    told.add(from).add(until);
    events.push([entry.createdAt, { code: 'story.extended' }, until]);
    if (takenBackAt !== null) events.push([takenBackAt, { code: 'story.taken-back' }, until]);
  }
  return events;
}

/** A reminder that was sent has its attempt to show. */
function unsent(reminder: Entry): Unworded[] {
  const { state, dueAt, note } = reminder;
  const step = stepOf(reminder);
  if (isWaiting(reminder)) return [[null, { code: 'story.to-come', steps: [step] }]];
  return state === 'dropped' ? [[dueAt, { code: 'story.not-sent', step, quote: textOf(note ?? '') }]] : [];
}

function beginning({ kind, deadlineAt, createdAt, foundBy }: Entry): Unworded[] {
  if (kind === 'late_payment') return [[createdAt, { code: 'story.found-paid' }]];
  if (kind === 'reopened') return [[createdAt, { code: 'story.found-unpaid' }]];
  return [
    [deadlineAt, { code: 'story.deadline' }],
    [createdAt, { code: 'story.found', by: foundBy }],
  ];
}

/** The cancellation, and each step that was part of its transaction. */
function commit(config: Config, entry: Entry): Unworded[] {
  if (entry.cancelledAt === null) return [];
  const { gave, missed } = amountsOf(config, entry);
  const { ran } = recordOf(entry);
  const texts: Text[] = [
    { code: 'story.cancelled' },
    ...gave.map((one) => amountText('story.gave', one)),
    ...missed.map((one) => amountText('story.missed', one)),
  ];
  for (const step of ran ?? []) {
    if ([...gave, ...missed].some((one) => one.step === step)) continue;
    const restores = config.sqlSteps.some(({ kind, name }) => kind === 'restore' && name === step);
    texts.push({ code: restores ? 'story.gave-nothing' : 'story.ran', step });
  }
  const steps = unrecordedSteps(config, entry);
  if (steps.length > 0) texts.push({ code: 'story.unrecorded', steps });
  const older = olderMissedOf(entry);
  return [...texts, ...(older ? [older] : [])].map((text) => [entry.cancelledAt, text]);
}

function amountText(code: 'story.gave' | 'story.missed', { step, amount, table, target }: Restored): Text {
  return { code, step, amount, row: table === null ? target : `${table} ${target}` };
}

function ending(entry: Entry): Unworded[] {
  const { kind, state, step, waitsAt, dueAt, attempts, note } = entry;
  if (isWaiting(entry) && attempts > 0) return [[dueAt, { code: 'story.next-attempt', step: step ?? stepAt(waitsAt) }]];
  const noted = kind === 'late_payment' || (kind === 'cancellation' && state === 'dropped');
  return noted && note !== null ? [[dueAt, { code: 'story.ended', quote: textOf(note) }]] : [];
}

function stepsLeft(config: Config, entry: Entry): Unworded[] {
  const { kind, state, cancelledAt, doneSteps } = entry;
  if (state === 'done' || (cancelledAt === null && kind !== 'late_payment')) return [];
  const done = JSON.parse(doneSteps ?? '[]') as string[];
  const steps = stepsOwed(entry, config).filter((step) => !done.includes(step));
  if (steps.length === 0) return [];
  if (state === 'dropped' || state === 'ignored') return [[null, { code: 'story.given-up', steps }]];
  return [[null, { code: awaitsApproval(entry) ? 'story.unapproved' : 'story.to-come', steps }]];
}
