import type { Trigger } from '../journal/entries.ts';

/** A hint that an order may be due, and nothing more. Cancel jobs store these, so fields can only be added. */
export type Sighting = {
  id: string;
  trigger: Trigger;
  /** When its key ran out, if the wheel had to wait for that. */
  keyEndedAt?: number;
  /** How often it has come back from a job that could not cancel it yet. */
  tries?: number;
};
