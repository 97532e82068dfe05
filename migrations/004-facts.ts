/** The terms on which late payments are watched, the ends of keys that have held an order back, and one form for all brakes. */
import { unlessThere } from './002-record.ts';

export const statements: string[] = [
  ...unlessThere('mappings', 'watch_terms', 'ADD COLUMN watch_terms TEXT NULL'),
  `CREATE TABLE IF NOT EXISTS order_timeout_keys (
  name VARCHAR(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  order_id VARCHAR(255) NOT NULL,
  ends_at BIGINT NOT NULL,
  PRIMARY KEY (name, order_id)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin`,
  // Keys set no brake any more. One that they have set may be about the zone, so it holds until a new order agrees.
  "UPDATE IGNORE order_timeout_pauses SET cause = 'born-overdue' WHERE cause = 'key-gap' AND paused_by IS NOT NULL",
  // Each order now waits for its own targets, and a lifted brake on the transaction must be able to set again.
  `DELETE FROM order_timeout_pauses
WHERE cause = 'key-gap' OR (step = 'cancel' AND cause = 'missing-targets') OR (cause = 'not-atomic' AND paused_by IS NULL)`,
  // Format 2 worked out a brake's basis in another way.
  'UPDATE order_timeout_pauses SET basis = NULL WHERE LENGTH(basis) = 64',
];
