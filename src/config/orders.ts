/** The `orders` key: how the shop's table says that an order is unpaid, due and cancelled. */
import { z } from 'zod';
import type { Callee, Mapping, TimeoutRule } from './config.ts';
import { UNITS } from './duration.ts';
import { endpointKeys, toEndpoint } from './endpoint.ts';
import { ConfigError } from './error.ts';
import type { StepFunction } from './functions.ts';
import { runnable } from './run.ts';
import { cancelAssignments, cancelStatement, expression, predicate, settingQuery } from './sql.ts';
import { parseTimezone } from './timezone.ts';
import {
  absentIf,
  column,
  duration,
  durationText,
  fromText,
  integer,
  list,
  parsePositiveDuration,
  reading,
  table,
} from './values.ts';

const fixed = durationText.transform(
  reading((text: string) => (/^never$/i.test(text) ? ('never' as const) : parsePositiveDuration(text))),
);

const setting = z.strictObject({
  sql: settingQuery.describe('A SELECT of one number. 0 or NULL means never.'),
  unit: z
    .enum(['seconds', 'minutes', 'hours', 'days'])
    .transform((unit): number => UNITS[unit])
    .describe('What the number counts: seconds, minutes, hours or days.'),
});

const rule = z.strictObject({
  when: predicate.optional().describe('The orders that this rule is for, as a WHERE clause. Without it, all the rest.'),
  after: z
    .union([fixed, setting], { error: "must be a duration with its unit, such as '15m', or never, or { sql, unit }." })
    .describe('The time to pay: a duration such as 15m, or never, or { sql, unit } to read it from a table.'),
});

const timeout = z.union([fixed, setting, z.array(rule).min(1, 'is empty. List a rule, or write a duration.')], {
  error: "must be a duration with its unit, such as '15m', or { sql, unit }, or a list of rules.",
});

const time = z.union(
  [
    column,
    z.strictObject({ sql: expression.describe("An expression over the order's row: a DATETIME or unix time.") }),
  ],
  { error: 'must be a column, or { sql } with an expression.' },
);

const cancel = z.union(
  [cancelAssignments, z.strictObject({ sql: cancelStatement.describe('A whole statement, with :ids.') })],
  { error: 'must be a SET clause, or { sql } with a whole statement.' },
);

function cancelVia(directory: string) {
  const keys = endpointKeys.partial({ url: true }).extend({
    run: runnable<StepFunction>(directory).optional().describe('In place of url: the module that cancels.'),
    concurrency: integer(1, 1000).prefault(1).describe('Calls at one time, across all workers.'),
  });
  return keys.transform(
    reading(({ concurrency, run, url, ...given }: z.output<typeof keys>): { callee: Callee; concurrency: number } => {
      if (url) return { callee: { kind: 'http', endpoint: toEndpoint({ url, ...given }) }, concurrency };
      if (run && (given.secret || Object.keys(given.headers).length > 0))
        throw new ConfigError('secret and headers go with url. Remove them.');
      return { callee: { kind: 'run', run: run!, timeout: given.timeout }, concurrency };
    }),
  );
}

export const orders = (directory: string) =>
  z.strictObject({
    table: table.describe('The table of orders, such as orders or shop.orders.'),
    id: column.describe('The column that identifies an order, such as id.'),
    number: column.optional().describe('The column that buyers and staff quote, such as order_sn.'),
    unpaid: predicate.describe('A WHERE clause that matches unpaid orders, such as status = 0.'),
    paid: predicate.optional().describe('A WHERE clause that matches paid orders. It finds late payments.'),
    reopens: absentIf((given) => given === '', z.enum(['never', 'with-new-time']).optional()).describe(
      'Whether the shop makes a cancelled order payable again: never, or with-new-time. Without it, a person decides about a late payment.',
    ),
    cancel: cancel.optional().describe('A SET clause that cancels an order, such as status = 4, or { sql }.'),
    cancelVia: cancelVia(directory).optional().describe("In place of cancel: where the shop's own code cancels."),
    cancelled: predicate.optional().describe('With cancelVia: a WHERE clause that matches cancelled orders.'),
    deadline: time.optional().describe("The column that holds an order's deadline, or { sql }."),
    timeoutFrom: time.optional().describe('In place of deadline: the column that timeout counts from, or { sql }.'),
    timeout: timeout.optional().describe('The time to pay: a duration, { sql, unit }, or rules. The first match wins.'),
    grace: duration.default(0).describe('Extra time after each deadline. Default 0s.'),
    timezone: fromText(parseTimezone)
      .optional()
      .describe('The zone that the shop writes in: Asia/Shanghai, +08:00, UTC or server. A DATETIME column needs it.'),
    timeUnit: z.enum(['seconds', 'milliseconds']).default('seconds').describe('What an integer time column counts.'),
    fields: list(column).describe('Columns to send with each call.'),
  });

/** `conflictsIn` has seen to it that one key of each pair is there. */
export function toMapping(given: z.output<ReturnType<typeof orders>>): Mapping {
  const { cancel: own, cancelVia: via, cancelled, deadline, timeoutFrom, timeout: after = 0, ...rest } = given;
  const rules: TimeoutRule[] = Array.isArray(after) ? after : [{ after }];
  const source = (deadline ?? timeoutFrom)!;
  return {
    ...rest,
    cancel: via
      ? { kind: 'via', ...via, cancelled: cancelled! }
      : typeof own === 'string'
        ? { kind: 'set', set: own }
        : { kind: 'statement', ...own! },
    time: { key: deadline ? 'deadline' : 'timeoutFrom', ...(typeof source === 'string' ? { column: source } : source) },
    rules,
  };
}
