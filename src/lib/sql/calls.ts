/** What a statement runs besides its own clauses. */
import { flatten, is, type Token } from './tokens.ts';

const words = (list: string): string[] => list.trim().split(/\s+/);

/** Brackets after one of these hold a list, a subquery or a size. */
const KEYWORDS = words(`
  ALL AND ANY AS BETWEEN BY CASE DISTINCT DIV ELSE EXCEPT EXISTS FROM HAVING IN INDEX INTERSECT INTERVAL JOIN KEY LATERAL
  LIKE NOT ON OR OVER PARTITION ROW SELECT SOME THEN UNION UPDATE USING VALUE VALUES WHEN WHERE XOR
  BINARY CHAR COLUMNS DATETIME DECIMAL INT VARCHAR`);
/** Brackets after the name that follows one of these hold its columns. */
const BEFORE_TABLE = words('INSERT REPLACE INTO IGNORE LOW_PRIORITY HIGH_PRIORITY DELAYED TABLE WITH RECURSIVE AS');

export const AGGREGATES = words('AVG BIT_AND BIT_OR COUNT GROUP_CONCAT JSON_ARRAYAGG JSON_OBJECTAGG MAX MIN SUM');
export const CLOCKS = words('NOW CURRENT_TIMESTAMP UNIX_TIMESTAMP UTC_TIMESTAMP');
/** The functions whose result owes nothing to what ran before. One that is missing here costs only speed. */
const PLAIN = [
  ...AGGREGATES,
  ...CLOCKS,
  ...words(`
    CAST COALESCE CONVERT ELT FIELD GREATEST IF IFNULL ISNULL LEAST NULLIF ABS CEIL CEILING FLOOR MOD ROUND SIGN TRUNCATE
    CHAR_LENGTH CONCAT CONCAT_WS FIND_IN_SET FORMAT INSTR LEFT LENGTH LOCATE LOWER LPAD REPLACE RIGHT RPAD SUBSTR SUBSTRING
    SUBSTRING_INDEX TRIM UPPER BIN_TO_UUID HEX MD5 SHA2 UNHEX UUID UUID_TO_BIN DATABASE
    CONVERT_TZ CURDATE DATE DATE_ADD DATE_FORMAT DATE_SUB DATEDIFF FROM_UNIXTIME STR_TO_DATE TIMESTAMPADD TIMESTAMPDIFF UTC_DATE
    CURRENT_DATE CURTIME DAY HOUR MINUTE MONTH TIME TIMESTAMP YEAR
    JSON_ARRAY JSON_CONTAINS JSON_EXTRACT JSON_LENGTH JSON_OBJECT JSON_REMOVE JSON_SET JSON_TABLE JSON_UNQUOTE JSON_VALUE`),
];

/** Its `name` is in lower case. Procedures and functions may share a name with each other, and with a table. */
export type RoutineCall = { kind: 'PROCEDURE' | 'FUNCTION'; name: string };

export function callsIn(tokens: Token[]): RoutineCall[] {
  return flatten(tokens)
    .filter(isCall)
    .map(({ name, previous }) => ({ kind: is(previous, 'CALL') ? 'PROCEDURE' : 'FUNCTION', name }));
}

function isCall(token: Token): boolean {
  if (token.kind !== 'name') return false;
  if (is(token.previous, 'CALL')) return true;
  return token.next?.kind === 'brackets' && !is(token, ...KEYWORDS) && !is(token.previous, ...BEFORE_TABLE);
}

/** Whether it depends on nothing but the tables that it names: no variable, no sequence and no other function. */
export function isPlain(tokens: Token[]): boolean {
  return flatten(tokens).every((token) => {
    if (isCall(token)) return is(token, ...PLAIN) && !is(token.previous, 'CALL');
    const sequence = is(token, 'VALUE') && is(token.next, 'FOR');
    const unread =
      is(token, 'TABLE') || (token.kind === 'string' && is(token.previous, 'FROM', 'JOIN') && token.name !== '');
    return token.kind !== 'variable' && token.kind !== 'hidden' && !sequence && !unread;
  });
}
