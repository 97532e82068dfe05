import type { EntryChange } from '../db/journal/claims.ts';
import type { Entry } from '../db/journal/entries.ts';
import type { Attempt, Result } from './attempt.ts';

/** What a runner does with the entries that wait at one step. */
export type Work = {
  /** A step's name, or a payment channel's lane. */
  step: string;
  /** The steps that an attempt passes through. Pausing any of them pauses the runner. */
  passes: string[];
  capacity: number;
  /** Reads what these entries need, all at once, and returns the function that attempts one of them. */
  prepare(entries: Entry[]): Promise<(attempt: Attempt) => Promise<Result>>;
  /** For work whose entries end in their own way: what to write instead, and what follows once that has committed. */
  amend?(change: EntryChange): EntryChange;
  recorded?(entry: Entry, change: EntryChange): void;
};
