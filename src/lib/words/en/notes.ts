/** Why an entry has ended, and what a step has answered. These few words are stored as they are, and are their own codes. */
const PHRASES = [
  'it is paid',
  'it is no longer paid',
  'it is no longer unpaid',
  'it has no deadline',
  'its deadline has moved',
  'there is no such order',
  'another entry answers for it',
  'it is in the journal already',
  'the shop has reopened it',
  'its late payment was honoured',
  'it was too late to send',
  'it could not be delivered',
  'resolved as refunded',
  'resolved as honoured',
  'cancelled',
  'cancelled by the shop',
  'returned',
  'closed',
  'not_found',
  'processing',
  'paid',
] as const;

export type Note = (typeof PHRASES)[number];

export const NOTES = Object.fromEntries(PHRASES.map((phrase) => [phrase, phrase])) as Record<Note, string>;
