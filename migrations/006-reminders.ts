/** A reminder is a journal entry. Once sent, it is `reminded` until it is known whether the buyer then paid. */

export const statements: string[] = [
  // A value at the end of an ENUM changes no row.
  `ALTER TABLE order_timeout_journal
  MODIFY kind ENUM('cancellation', 'reopened', 'late_payment', 'extension', 'reminder') NOT NULL,
  MODIFY state ENUM('open', 'compensating', 'dead', 'done', 'dropped', 'ignored', 'unresolved', 'extended', 'reminded') NOT NULL`,
];
