/** More time for an order is a state of its own. Release 0.2 stored it as finished work in the lane `cancel`. */

export const statements: string[] = [
  // A value at the end of an ENUM changes no row.
  `ALTER TABLE order_timeout_journal
  MODIFY state ENUM('open', 'compensating', 'dead', 'done', 'dropped', 'ignored', 'unresolved', 'extended') NOT NULL`,
  // Naming every mapping lets the index serve.
  `UPDATE order_timeout_mappings AS mapping
STRAIGHT_JOIN order_timeout_journal AS entry FORCE INDEX (by_due) ON entry.name = mapping.name
SET entry.state = 'extended', entry.lane = ''
WHERE entry.state = 'done' AND entry.lane = 'cancel' AND entry.kind = 'extension'`,
];
