/** Puts each of the configuration's SQL fragments to the server, without changing a row. */
import { select } from '../../db/query.ts';
import { messageOf, propertyOf } from '../../lib/errors.ts';
import { isTemporary, VIEW_NOT_EXPLAINED } from '../../lib/failure.ts';
import { flatten, is, tokenize } from '../../lib/sql/tokens.ts';
import { counted } from '../../lib/wording.ts';
import { type Context, failed, ok, type Result } from './check.ts';
import { missingGrants } from './grants.ts';
import { type Fragment, fragmentsOf, lockTrials } from './statements.ts';

/** What `init` writes for a value that it cannot know. The configuration loads with it, and nothing runs. */
export const FILL_IN = 'FILL_IN';
/** What it writes before a guess that would move stock. */
export const CONFIRM = 'CONFIRM';

const DENIAL = /(SELECT|INSERT|UPDATE|DELETE)[\w, ]* command denied .* table (\S+)$/;

/** With `readsOnly`, a fragment that writes is not sent to the server. */
export async function checkFragments(context: Context, { readsOnly = false } = {}): Promise<Result[]> {
  const statements = fragmentsOf(context);
  const faults: Result[] = [];
  for (const statement of statements) {
    const reads = statement.columns !== undefined || is(tokenize(statement.sql)[0], 'SELECT');
    const unfinished = checkFilledIn(context, statement);
    if (unfinished) faults.push(unfinished);
    else if (reads || !readsOnly) faults.push(...(await attempt(context, statement)));
  }
  return faults.length > 0 ? faults : [ok(`The server accepts ${counted(statements.length, 'fragment')}.`)];
}

export async function checkLocks(context: Context): Promise<Result[]> {
  const { journal, config } = context;
  const faults: Result[] = [];
  for (const { name, sql } of lockTrials(context)) {
    await select(journal.db, sql).catch(async (error: unknown) => {
      faults.push(...(await refusal(context, `${config.source}: locking the rows of ${name}`, error, 'UPDATE')));
    });
  }
  return faults.length > 0 ? faults : [ok('This user may lock the rows that it changes.')];
}

function checkFilledIn({ config: { source } }: Context, { key, sql }: Fragment): Result | undefined {
  const tokens = flatten(tokenize(sql));
  if (tokens.some(({ path }) => path.includes(FILL_IN)))
    return failed(`${source}: ${key} still holds ${FILL_IN}.`, 'Replace it with the value that the shop uses.');
  if (!tokens.some((token) => is(token, CONFIRM) && is(token.previous, 'SET') && !is(token.next, '=')))
    return undefined;
  return failed(
    `${source}: ${key} is a guess that moves stock, and waits for your yes.`,
    `If the shop takes stock when an order is placed, delete the word ${CONFIRM}. If it takes stock only on payment, remove the step.`,
  );
}

async function attempt(context: Context, { key, sql, columns }: Fragment): Promise<Result[]> {
  const where = `${context.config.source}: ${key}`;
  try {
    const [, fields = []]: { name: string }[][] = await context.journal.db.raw(columns ? sql : `EXPLAIN ${sql}`);
    const missing = (columns ?? []).filter((column) => !fields.some(({ name }) => name === column));
    if (missing.length === 0) return [];
    const fix = `Name it with AS, such as "… AS ${missing[0]}".`;
    return [failed(`${where} returns no column named ${missing.join(' or ')}.`, fix)];
  } catch (error) {
    return refusal(context, where, error);
  }
}

/** `needed` is the privilege to ask for, where the server's answer would not name it. */
async function refusal(context: Context, what: string, error: unknown, needed?: string): Promise<Result[]> {
  if (typeof propertyOf(error, 'sqlState') !== 'string') throw error;
  // An outage is not the fragment's fault. Nor is a view that this user may read but may not EXPLAIN.
  if (isTemporary(error) || propertyOf(error, 'errno') === VIEW_NOT_EXPLAINED) return [];
  const answer = messageOf(error);
  const message = `${what} is refused by the server: ${answer}.`;
  const [, privilege, table] = DENIAL.exec(answer) ?? [];
  if (privilege && table)
    return [await missingGrants(context, message, [needed ?? privilege], [table.replace(/['`]/g, '')])];
  if (/denied/.test(answer)) return [failed(message, 'Grant the privilege.')];
  return [failed(message, /collation/.test(answer) ? 'Add COLLATE to one side.' : 'Correct the SQL.')];
}
