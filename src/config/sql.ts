/** Catches slips in the shop's SQL before a server sees it. The SQL is trusted: this is no sandbox. */
import { z } from 'zod';
import { outsideCase } from '../lib/sql/conditions.ts';
import { readStatement } from '../lib/sql/statement.ts';
import { cut, flatten, is, type Token, textOf, tokenize } from '../lib/sql/tokens.ts';
import { ConfigError } from './error.ts';
import { reading } from './values.ts';

function refuse(message: string): never {
  throw new ConfigError(message);
}

/** It must use exactly one of `placeholders`, if there are any, as in `example`. */
function fragment(check: (tokens: Token[]) => void, placeholders: string[] = [], example = '') {
  const error = 'must be SQL, as text. Put it in double quotes, or under a | line.';
  return z.string({ error }).transform(
    reading((written: string) => {
      const [tokens, [semicolon, more]] = cut(tokenize(written), (token) => is(token, ';'));
      checkSymbols(flatten(tokens));
      if (more || flatten(tokens).some((token) => is(token, ';')))
        refuse('holds several statements. Write one; a second needs a step of its own.');
      if (tokens.length === 0) refuse('holds no SQL. Write some, or remove the key.');
      check(tokens);
      checkPlaceholders(tokens, placeholders, example);
      return (semicolon ? textOf(tokens) : written).trim();
    }),
  );
}

function checkSymbols(all: Token[]): void {
  if (all.some((token) => is(token, "'", '"', '`', '/*'))) {
    refuse('a quote or comment is not closed. If the SQL holds " #", YAML cut it there: put it under a | line.');
  }
  const typographic = all.find((token) => is(token, ...'‘’“”，；（）＝：\u00a0\u3000'.split('')));
  if (typographic)
    refuse(`holds "${typographic.text}", a full-width or typographic character. Type the plain ASCII one.`);
  if (all.some((token) => is(token, '(', ')'))) refuse('its brackets do not pair up. Add the missing one.');
}

function checkPlaceholders(tokens: Token[], allowed: string[], example: string): void {
  const names = allowed.join(' or ');
  const used = new Set(flatten(tokens).flatMap(({ kind, text }) => (kind === 'placeholder' ? text : [])));
  const unknown = [...used].find((name) => !allowed.includes(name));
  if (unknown) refuse(`${unknown} has no value here. ${names ? `Use ${names}.` : 'This key takes no placeholder.'}`);
  if (used.size > 1) refuse(`use ${names}, not both.`);
  if (names && used.size === 0) refuse(`needs ${names}, outside quotes, such as ${example}.`);
}

function checkSelect(tokens: Token[]): void {
  if (readStatement(tokens).verb !== 'SELECT' || tokens.some((token) => is(token, 'INTO')))
    refuse('must be a SELECT that returns its rows.');
}

function checkWrite(tokens: Token[]): void {
  if (!['INSERT', 'UPDATE', 'DELETE', 'REPLACE', 'CALL'].includes(readStatement(tokens).verb))
    refuse('must be an INSERT, UPDATE, DELETE, REPLACE or CALL, since it runs inside the cancelling transaction.');
}

function checkAssignments(tokens: Token[]): void {
  if (is(tokens[0], 'SET', 'UPDATE')) refuse('write only what follows SET, such as status = 4.');
  if (tokens.some((token) => is(token, 'WHERE'))) refuse('takes no WHERE, since the worker picks the rows. Remove it.');
  if (!tokens.some((token) => is(token, '=', ':='))) refuse('must assign to a column, such as status = 4.');
  // MySQL runs `a = 1 AND b = 2` as one assignment, which writes 0 or 1 to a.
  if (outsideCase(tokens).some((token) => is(token, 'AND') && is(token.next?.next, '='))) {
    refuse('joins assignments with AND. Use commas; if it is one expression, put it in brackets.');
  }
}

export const predicate = fragment((tokens) => {
  const [first, second] = tokens.slice(is(tokens[0], '-') ? 1 : 0);
  if (is(first, 'WHERE', 'SELECT', 'SET', 'AND', 'OR')) refuse('write only what follows WHERE, such as status = 0.');
  if (!second && (first?.kind === 'number' || is(first, 'TRUE', 'FALSE', 'YES', 'NO', 'ON', 'OFF', 'NULL'))) {
    refuse('is a bare value, the same for every order. Write a condition, such as status = 0.');
  }
});

export const expression = fragment((tokens) => {
  if (is(tokens[0], 'SELECT', 'WITH')) refuse("is an expression over the order's row. Put a SELECT in brackets.");
});

export const cancelAssignments = fragment((tokens) => {
  if (is(tokens[0], 'INSERT', 'DELETE', 'REPLACE', 'CALL') && !is(tokens[1], '='))
    refuse('is a whole statement. Write it as { sql: "…" }.');
  checkAssignments(tokens);
});

export const restoreAssignments = fragment(checkAssignments, [':amount'], 'stock = stock + :amount');
export const settingQuery = fragment(checkSelect);
export const groupQuery = fragment(checkSelect, [':ids'], 'WHERE order_id IN (:ids)');
export const statement = fragment(checkWrite, [':ids', ':id'], 'WHERE order_id IN (:ids)');
export const cancelStatement = fragment(checkWrite, [':ids', ':id'], 'WHERE id IN (:ids)');
