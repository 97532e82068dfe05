/**
 * A statement of the shop's with `:ids` or `:id` in it. MySQL compares text with a number as floating point, which
 * takes a 19-digit id for its neighbours. So each placeholder is written as text where the statement compares it with
 * text, and as a number where it compares it with a number. The server says which is which.
 */
import type { Knex } from 'knex';
import { propertyOf } from '../../lib/errors.ts';
import { Failure, LOCK_TIMEOUT, Outage, VIEW_NOT_EXPLAINED } from '../../lib/failure.ts';
import { chunksOf } from '../../lib/lists.ts';
import { keepsOrdersApart } from '../../lib/sql/reads.ts';
import { isLimited, readStatement, type Statement } from '../../lib/sql/statement.ts';
import { type Edit, flatten, is, split, type Token, textOf } from '../../lib/sql/tokens.ts';
import type { KeyType } from '../key-type.ts';
import { ROW_LIMIT, type Row, select, selectBounded, selectToSend } from '../query.ts';

/** Two collations clash only where the comparison is one of text. */
const CLASHING = "_utf8mb4'0' COLLATE utf8mb4_bin, _utf8mb4'0' COLLATE utf8mb4_general_ci";
const CLASH = new Set([1267, 1270, 1271]);

type Form = 'text' | 'number' | undefined;

export class OrderSql {
  /** Whether a query gives each order of a group the rows that it would get alone. */
  private readonly takesGroups: boolean;

  private constructor(
    readonly statement: Statement,
    readonly idType: KeyType,
    /** For each placeholder, what it is compared with. */
    private readonly forms: Map<Token, Form>,
  ) {
    this.takesGroups = keepsOrdersApart(statement);
  }

  static async open(db: Knex, sql: string, idType: KeyType): Promise<OrderSql> {
    const statement = readStatement(sql);
    const forms = new Map<Token, Form>();
    for (const token of flatten(statement.tokens)) {
      if (token.kind === 'placeholder' && idType.kind !== 'binary')
        forms.set(token, await formOf(db, statement, token));
    }
    return new OrderSql(statement, idType, forms);
  }

  /** The statement, or these `tokens` of it, for these orders. */
  for(ids: string[], tokens = this.statement.tokens, locks?: Edit): string {
    const fill: Edit = (token, text) =>
      token.kind === 'placeholder' ? this.idType.list(ids, this.forms.get(token)) : text;
    return locks ? textOf(tokens, fill, locks) : textOf(tokens, fill);
  }

  /** Runs a step's `from` or `items`, and sorts its rows by their `order_id`. `toSend` limits their size. */
  async rowsByOrder(db: Knex, ids: string[], toSend = false, locks?: Edit): Promise<Map<string, Row[]>> {
    const { tokens, lock } = this.statement;
    // A LIMIT cannot follow a locking clause.
    const limit = locks || lock.length > 0 || isLimited(this.statement) ? '' : ROW_LIMIT;
    const byOrder = new Map<string, Row[]>();
    for (const some of chunksOf(ids, this.takesGroups ? ids.length : 1)) {
      const sql = this.for(some, tokens, locks) + limit;
      const rows = await (toSend ? selectToSend(db, some, sql) : selectBounded(db, sql));
      for (const [id, own] of this.sorted(rows, some)) byOrder.set(id, own);
    }
    return byOrder;
  }

  private sorted(rows: Row[], ids: string[]): Map<string, Row[]> {
    const byOrder = new Map(ids.map((id): [string, Row[]] => [id, []]));
    let folded: Map<string, Row[]> | undefined;
    for (const row of rows) {
      const id = this.idType.read(columnOf(row, 'order_id'));
      const own =
        byOrder.get(id) ?? (folded ??= new Map([...byOrder].map(([one, list]) => [fold(one), list]))).get(fold(id));
      // Dropping the row could lose stock without a word: the query may have named the wrong column.
      if (!own) {
        throw new Failure('permanent', { code: 'row of another order', orderId: id });
      }
      own.push(row);
    }
    return byOrder;
  }
}

async function formOf(db: Knex, { tokens }: Statement, placeholder: Token): Promise<Form> {
  const trial = trialFor(placeholder);
  if (!trial) return undefined;
  try {
    const edit: Edit = (token, text) => {
      if (trial.replaced.includes(token)) return token === trial.replaced[0] ? ` ${trial.by} ` : '';
      return token.kind === 'placeholder' ? "'0'" : text;
    };
    await select(db, `EXPLAIN ${textOf(tokens, edit)}`);
    return 'number';
  } catch (error) {
    const errno = Number(propertyOf(error, 'errno'));
    // Where the server will not say, text is the form that every plain column compares exactly.
    if (CLASH.has(errno) || errno === VIEW_NOT_EXPLAINED) return 'text';
    if (typeof propertyOf(error, 'sqlState') !== 'string' || errno === LOCK_TIMEOUT) throw error;
    // Any other refusal means that this is no comparison, as in a SET clause, or that the whole statement is refused.
    return undefined;
  }
}

/** A change to the statement that compares the placeholder's counterpart with `CLASHING`. */
function trialFor(placeholder: Token): { replaced: (Token | undefined)[]; by: string } | undefined {
  const { previous, next, parent } = placeholder;
  const clash = `IN (${CLASHING})`;

  // As in `(order_id, kind) = (:id, 1)`, or the same with IN.
  const operator = is(parent?.previous, '=') ? parent?.previous : parent?.parent?.previous;
  const row = operator?.previous?.inner ?? [];
  const [columns, values] = [split(row), split(parent?.inner ?? [])];
  const column = columns[values.findIndex((value) => value.includes(placeholder))];
  if (column && is(operator, '=', 'IN') && columns.length > 1 && columns.length === values.length)
    return { replaced: [operator?.previous], by: `${textOf(column)} ${clash} AND (${textOf(row)})` };

  // MariaDB calls JSON text, and yet compares it rightly only with a number.
  if (is((previous ?? parent?.previous)?.previous?.previous, 'JSON_EXTRACT')) return undefined;
  if (is(previous, '=', '<=>', '<>', '!=')) return { replaced: [previous, placeholder], by: clash };
  if (is(next, '=') && next?.next?.kind === 'name')
    return { replaced: [placeholder, next, next.next], by: `${next.next.text} ${clash}` };
  return !previous && is(parent?.previous, 'IN') ? { replaced: [placeholder], by: CLASHING } : undefined;
}

export function columnOf(row: Row, name: string): unknown {
  if (name in row) return row[name];
  const names = Object.keys(row).join(', ');
  throw new Outage('mysql', { code: 'column is missing', name, names });
}

/** As most collations compare. */
function fold(id: string): string {
  return id.trimEnd().toLowerCase();
}
