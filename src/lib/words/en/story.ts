/** The report on one order: where it stands, and what has happened to it. */
import { counted, formatDuration } from '../../wording.ts';
import { ORDER } from './order.ts';

type Step = { step: string };
type Amount = Step & { amount: string; row: string };
type Steps = { steps: string[] };

const ID_TYPES = { integer: 'an integer', text: 'text', binary: 'binary, written in hex' };
export const PAUSED_BY = { operator: 'an operator', breaker: 'its breaker', brake: 'the brake' };

export const STORY = {
  'order.invalid-id': ({ column, type }: { column: string; type: keyof typeof ID_TYPES }) =>
    `No order can have this id: ${column} is ${ID_TYPES[type]}. To find orders by number, set orders.number.`,
  'order.missing': ({ numbered }: { numbered: boolean }) => `No order has this id${numbered ? ' or number' : ''}.`,
  'order.ambiguous': 'It fits several orders.',
  'order.no-deadline': ({ column, timeout }: { column: string | undefined; timeout: boolean }) =>
    `It has no deadline, so it is never cancelled: ${column ?? 'its expression'} is empty${timeout ? ', or its timeout is never: no rule matches, the rule says never, or the setting is 0' : ''}.`,
  'order.not-due': ({ ms }: { ms: number }) => `It is not due yet: its deadline is in ${formatDuration(ms)}.`,
  'order.key-live': ({ ms }: { ms: number }) =>
    `It is past its deadline, but its key has ${formatDuration(ms)} left, and the worker waits for that.`,
  'order.holds-stock': 'It is still unpaid, and holds its stock.',
  'order.suspect': 'It will be a dead letter.',
  'order.before-adoption': "It was due before the worker's adoption, so it is left to backfill.",
  'order.due': 'It is due, and goes in its turn, unless the shop holds its row or its stock locked.',
  'order.may-wait': ({ by }: { by: number }) =>
    `It is due. But some new orders look ${formatDuration(by)} too old, and if it is one of them, it waits in case the zone is wrong.`,
  'order.cancelled': ({ ms, extensions }: { ms: number; extensions: number }) =>
    `It was cancelled ${formatDuration(ms)} after its ${extensions > 0 ? `last deadline, having had ${counted(extensions, 'extension')}` : 'deadline'}.`,
  'order.paid': 'It is paid, so it will not be cancelled.',
  'order.reopened': 'The shop has reopened it since, and it is paid now.',
  'order.not-unpaid': ({ knowsPaid, kept }: { knowsPaid: boolean; kept: number }) =>
    `It is no longer unpaid: it has been ${knowsPaid ? '' : 'paid or '}closed. The journal has no cancellation of it, but keeps them for only ${formatDuration(kept)}.`,
  'order.paid-late': 'It was paid after this worker had cancelled it.',
  'order.late-payment': ({ fate }: { fate: Fate }) => FATES[fate],
  'order.waits': ({ step }: Step) => `It waits at ${step}.`,
  'order.retries': ({ step }: Step) => `Its step ${step} waits for another attempt. The last:`,
  'order.dead': ({ step, letter }: Step & { letter: number }) => `Its step ${step} is dead letter ${letter}:`,
  'order.ignored': ({ step }: Step) => `An operator has ignored its step ${step}.`,
  'order.letter-closes': ({ letter }: { letter: number }) =>
    `Dead letter ${letter} is no longer needed, and closes by itself.`,
  'order.paused': ({ step, by }: { step: string | undefined; by: keyof typeof PAUSED_BY }) =>
    `${step === undefined ? 'Everything' : `The step ${step}`} is paused by ${PAUSED_BY[by]}.`,
  'order.no-worker': 'No worker is running.',

  'story.first-deadline': 'First deadline',
  'story.extended': 'Given more time, until',
  'story.taken-back': 'Took back the extension until',
  'story.not-sent': ({ step }: Step) => `The reminder ${step} was not sent:`,
  'story.deadline': 'Deadline',
  'story.found': ({ by }: { by: keyof typeof ORDER.triggers }) => `Found due. ${ORDER.triggers[by]}`,
  'story.found-paid': 'Found paid after its cancellation',
  'story.found-unpaid': 'Found unpaid again after its cancellation',
  'story.cancelled': 'Cancelled',
  'story.gave': ({ step, amount, row }: Amount) => `${step} gave ${amount} back to ${row}`,
  'story.missed': ({ step, amount, row }: Amount) =>
    `${step} could not give ${amount} back, since there is no row ${row}`,
  'story.gave-nothing': ({ step }: Step) => `${step} had nothing to give back`,
  'story.ran': ({ step }: Step) => `${step} ran in the same transaction. Its rows are not counted by order`,
  'story.unrecorded': ({ steps }: Steps) => `The release that cancelled it kept no record of ${steps.join(', ')}`,
  'story.ended': 'Closed:',
  'story.next-attempt': ({ step }: Step) => `Next attempt at ${step}`,
  'story.to-come': ({ steps }: Steps) => `Still to come: ${steps.join(', ')}`,
  'story.unapproved': ({ steps }: Steps) => `Not run unless a person approves: ${steps.join(', ')}`,
  'story.given-up': ({ steps }: Steps) => `Given up: ${steps.join(', ')}`,
};

/** What has become of a late payment. */
export type Fate = keyof typeof FATES;
const FATES = {
  'not dealt with': 'Nobody has dealt with that yet.',
  'to be decided': 'The shop may have reopened or honoured it, so a person decides.',
  'being handled': 'Its late-payment steps have yet to finish.',
  'being refunded': 'The channel has accepted its refund. Do not ship it.',
  'handled by its steps': 'Its late-payment steps have finished.',
  'do not ship': 'It has been refunded and still says paid. Do not ship it.',
  'no longer paid': 'The shop no longer has it as paid.',
  refunded: 'That is resolved as refunded.',
  honoured: 'That is resolved as honoured.',
  dismissed: 'An operator has dismissed that.',
};
