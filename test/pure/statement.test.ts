import { expect, test } from 'vitest';
import { isAdditive } from '../../src/lib/sql/assignments.ts';
import { lockSubqueries, orderColumnOf, parseChange } from '../../src/lib/sql/statement.ts';

test.for([
  ["UPDATE `order` SET `set` = 'WHERE' WHERE a = 1 LIMIT 1", 'order order', 'a = 1'],
  ['update ignore shop.a x, b AS `y` left join c on (c.i, c.j) = (1, 2) set x.n = 1', 'shop.a x,b y,c c', 'TRUE'],
  ['UPDATE a JOIN (SELECT i FROM b WHERE j) d USING (i) SET n = (SELECT 1 WHERE k) WHERE w', 'a a', 'w'],
  ['WITH d AS (SELECT 1) DELETE FROM a WHERE w ORDER BY i', 'a a', 'w'],
  ['DELETE x FROM a x JOIN b USING (i) WHERE w', 'a x,b b', 'w'],
  ['DELETE FROM x USING a x JOIN b USING (i) WHERE w -- WHERE v', 'a x,b b', 'w -- WHERE v'],
])('the tables and the WHERE of %s', ([sql, tables, where]) => {
  const change = parseChange(sql);
  expect([change.tables.map(({ name, alias }) => `${name} ${alias}`).join(), change.where.trim()]).toEqual([
    tables,
    where,
  ]);
});

test('an INSERT is no change of rows that exist', () => {
  expect(parseChange('INSERT INTO a VALUES (1) ON DUPLICATE KEY UPDATE n = 1')).toBeUndefined();
});

test.for([
  ['UPDATE c SET used = 0 WHERE used = 1 AND c.`order_id` IN (:ids) AND k IN (1, 2)', 'c.`order_id`'],
  ['UPDATE c SET used = 0 WHERE order_id IN (:ids) OR used = 2', undefined],
  ['UPDATE c SET used = 0 WHERE order_id NOT IN (:ids)', undefined],
  ['UPDATE c SET used = 0 WHERE order_id IN (:ids) LIMIT 1', undefined],
  ['UPDATE c SET n = (SELECT 1) WHERE order_id IN (:ids)', undefined],
  ['INSERT INTO log SELECT COUNT(*) FROM o WHERE id IN (:ids)', undefined],
])('the column by which a group can share %s', ([sql, column]) => {
  expect(orderColumnOf(sql)).toBe(column);
});

test.for([
  ['stock = stock + :amount, `sold` = s.`sold` - :amount, at = NOW()', true],
  ['stock = stock + :amount, version = version + 1', false],
  ['stock = stock + :amount, sold_out = stock = 0', false],
  ['stock = LEAST(stock + :amount, 9)', false],
  ['stock = other + :amount', false],
] as const)('%s is additive: %s', ([set, additive]) => {
  expect(isAdditive(set)).toBe(additive);
});

test('every subquery is locked, and nothing in quotes', () => {
  const locked = lockSubqueries("a IN (1) AND b = '(SELECT 1)' AND (c IN (SELECT (SELECT 2) UNION ALL SELECT 3))", 'L');
  expect(locked.replace(/\s+/g, ' ')).toBe(
    "a IN (1) AND b = '(SELECT 1)' AND (c IN ((SELECT (SELECT 2 L) L ) UNION ALL ( SELECT 3 L )))",
  );
});
