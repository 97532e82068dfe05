/** What an operator is asked before an action, and told after it. */
import { counted } from '../../wording.ts';

type Confirmation = [question: string, consequences: string];

export const ACTIONS = {
  actions: {
    title: 'Recent actions',
    none: 'None yet.',
    names: {
      replay: 'Replayed',
      retry: 'Retried',
      ignore: 'Ignored',
      pause: 'Paused',
      resume: 'Resumed',
      backfill: 'Backfilled',
      extend: 'Extended',
      'undo-extend': 'Took back an extension',
      approve: 'Approved',
      resolve: 'Resolved',
    },
  },
  confirm: {
    replay: (which) => [
      `Replay ${which}?`,
      'Each order is checked again first. If the cause is not mended, the letter comes back.',
    ],
    answer: (which) => [
      `Replay ${which}?`,
      'This answers yes to the question of every one, and their steps run: they may refund, or give stock back. Do it only if you know that it holds for all.',
    ],
    ignore: (which) => [
      `Ignore ${which}?`,
      'This cannot be undone. The remaining steps never run, and an order that is not cancelled stays unpaid and keeps its stock.',
    ],
    pauseAll: ['Pause everything?', 'No worker cancels an order or runs a step until you resume.'],
    pause: (step) => [
      `Pause ${step}?`,
      'Its work waits on every worker until you resume. Pausing cancel, an SQL step or the payment check stops cancelling.',
    ],
    resume: (steps) => [`End the pause of ${steps}?`, 'The work that has waited starts at once.'],
    retry: (step) => [
      `Retry ${step} now?`,
      'Each order that waits for a retry there uses its next attempt at once. Dead letters stay as they are.',
    ],
    extend: (order) => [
      `How much more time for order ${order}?`,
      "It counts from its deadline, or from now if that has passed. The shop's own row does not change.",
    ],
    undoExtend: (order) => [
      `Take back the latest extension of order ${order}?`,
      'Its earlier deadline holds again. If that has passed, the order is cancelled in a moment.',
    ],
    approve: (order) => [
      `Run the late-payment steps of order ${order}?`,
      'They may refund the buyer. Approve only if the shop has not reopened or shipped the order, and nobody has refunded it.',
    ],
    refunded: (order) => [
      `Mark order ${order} as refunded?`,
      "This only records it, and moves no money. The order's late-payment steps end, and the rest of its cancellation goes on.",
    ],
    honoured: (order) => [
      `Mark order ${order} as honoured?`,
      "This only records it: take its stock again in the shop. None of the order's remaining steps will run.",
    ],
  } satisfies Record<string, Confirmation | ((subject: string) => Confirmation)>,
  done: {
    replay: (count: number): string => `${counted(count, 'letter')} due again. Workers take about 100 a second.`,
    retry: (step: string, count: number, paused: boolean): string =>
      count === 0
        ? `Nothing waits for a retry at ${step}.`
        : `${counted(count, 'order')} due at ${step}. ${paused ? 'They wait until its pause ends.' : 'Workers take about 100 a second.'}`,
    ignore: (count: number): string => `${counted(count, 'letter')} ignored.`,
    noLetter: 'No dead letter matches any more.',
    pause: 'Paused on every worker.',
    pausedAlready: 'It was paused already.',
    resume: (steps: string): string => `Resumed ${steps}.`,
    noChange: 'Nothing has changed.',
    stillPaused: (steps: string): string => `Still paused: ${steps}.`,
    extend: (order: string, more: string): string => `Order ${order} has ${more} more.`,
    undoExtend: (order: string): string => `The extension of order ${order} is taken back.`,
    approve: (order: string): string => `The late-payment steps of order ${order} are due.`,
    resolve: (order: string, as: string): string => `Order ${order} is recorded as ${as.toLowerCase()}.`,
    failed: 'That did not go through, as MySQL did not answer. Look under Recent actions before you try again.',
  },
};
