/**
 * A copy of the database, as for staging, holds the live shop's orders and unfinished work, and must call nobody about
 * them. It has another name or another address. A fail-over changes neither.
 */

import { hostname } from 'node:os';
import { isLoopback } from '../../config/conflicts.ts';
import { isMariadb } from '../../db/dialect.ts';
import type { JournalContext } from '../../db/journal/journal.ts';
import { type MappingState, saveState } from '../../db/journal/mapping-state.ts';
import { select } from '../../db/query.ts';
import { brakesOf, type CheckAnswer, settle } from './life-cycle.ts';

export type DatabaseIdentity = {
  /** Under which the workers have reached it, the latest last. */
  addresses: string[];
  /** The server's own host name. */
  server: string;
  /** The same for as long as the files are, also in a snapshot of the disk. It ends in the database's name. */
  data: string;
  /** In unix seconds. Release 0.2 did not record it. */
  startedAt?: number;
};

const MAX_ADDRESSES = 20;
const HERE = 'localhost:';

export async function reviewCopy(context: JournalContext, state: Pick<MappingState, 'identity'>): Promise<void> {
  const { config, journal } = context;
  const { known, found, answer } = await checkCopy(context, state);
  if (await settle(journal, brakesOf(config).copy, answer)) return;
  // A person who resumes says that the shop has moved here, so its old addresses no longer count.
  const earlier = answer.kind === 'clear' ? (known?.addresses ?? []) : [];
  const addresses = [...new Set([...earlier, ...found.addresses])].slice(-MAX_ADDRESSES);
  const identity = JSON.stringify({ ...found, addresses });
  if (identity !== state.identity) await saveState(journal, { identity });
  if (answer.kind === 'harm') await settle(journal, brakesOf(config).copy, { kind: 'clear' });
}

/** Writes nothing. */
export async function checkCopy(
  { config, journal }: JournalContext,
  state: Pick<MappingState, 'identity'>,
): Promise<{ known?: DatabaseIdentity; found: DatabaseIdentity; answer: CheckAnswer }> {
  const made = `(SELECT create_time FROM information_schema.tables
    WHERE table_schema = DATABASE() AND table_name = 'order_timeout_turns')`;
  const [{ server, data, now } = {}] = await select(
    journal.db,
    `SELECT @@hostname AS server, UNIX_TIMESTAMP() AS now,
       CONCAT_WS(' ', ${isMariadb(journal.db) ? made : '@@server_uuid'}, DATABASE()) AS data`,
  );
  const [uptime] = await select(journal.db, "SHOW GLOBAL STATUS LIKE 'Uptime'");
  const { host, port, socketPath, database } = config.database;
  const address = `${socketPath !== undefined || isLoopback(host) ? HERE : `${host}:`}${socketPath ?? port}/${database}`;
  const startedAt = Number(now) - Number(uptime?.Value);
  const found = { addresses: [address], server: String(server), data: String(data), startedAt };
  const known = JSON.parse(state.identity ?? 'null') as DatabaseIdentity | null;
  if (!known || isSameDatabase(known, found, hostname()))
    return { known: known ?? undefined, found, answer: { kind: 'clear' } };
  const evidence = { code: 'database may be a copy', was: String(known.addresses.at(-1)), is: address } as const;
  return { known, found, answer: { kind: 'harm', evidence, subject: address } };
}

/** `machine` is the worker's host name. Pure. */
export function isSameDatabase(known: DatabaseIdentity, found: DatabaseIdentity, machine: string): boolean {
  const [address = ''] = found.addresses;
  const sameFiles = known.data === found.data;
  const sameHost = known.server.split(' ')[0] === found.server;
  // Every machine has a localhost. It only means another database if the server itself runs here, and not a proxy.
  if (known.addresses.includes(address))
    return sameFiles || sameHost || !(address.startsWith(HERE) && found.server === machine);
  // Release 0.2 wrote the worker's host name in place of localhost.
  const rest = address.startsWith(HERE) && address.slice(HERE.length - 1);
  if (known.startedAt === undefined) return sameFiles && !!rest && known.addresses.some((one) => one.endsWith(rest));
  // Two readings of the clock lie behind each start, so they may be a second apart.
  return sameFiles && sameHost && Math.abs(known.startedAt - Number(found.startedAt)) <= 1;
}
