import { expect, test } from 'vitest';
import { assignmentsIn, isAdditive } from '../../src/lib/sql/assignments.ts';
import { callsIn, isPlain } from '../../src/lib/sql/calls.ts';
import { fixedBy } from '../../src/lib/sql/conditions.ts';
import { readProgram } from '../../src/lib/sql/program.ts';
import { keepsOrdersApart, orderColumnOf, readsOf } from '../../src/lib/sql/reads.ts';
import { readStatement } from '../../src/lib/sql/statement.ts';
import { textOf, tokenize } from '../../src/lib/sql/tokens.ts';

test.for([
  ["UPDATE `order` SET `set` = 'WHERE' WHERE a = 1 LIMIT 1", 'order order', 'a = 1'],
  ['update ignore shop.a x, b AS `y` left join c on (c.i, c.j) = (1, 2) set x.n = 1', 'shop.a x,b y,c c', ''],
  ['UPDATE a JOIN (SELECT i FROM b WHERE j) d USING (i) SET n = (SELECT 1 WHERE k) WHERE w', 'a a', 'w'],
  ['WITH d AS (SELECT 1) DELETE FROM a WHERE w ORDER BY i', 'a a', 'w'],
  ['DELETE x FROM a x JOIN b USING (i) WHERE w', 'a x,b b', 'w'],
  ['DELETE FROM x USING a x JOIN b USING (i) WHERE w -- WHERE v', 'a x,b b', 'w'],
  ['UPDATE a FORCE INDEX FOR ORDER BY (k) SET returning = 1 WHERE returning > 0', 'a a', 'returning > 0'],
  ['DELETE FROM a PARTITION (p) b WHERE w RETURNING id', 'a b', 'w'],
  ['SELECT 1 FROM (a, b x) LEFT JOIN JSON_TABLE(j) t ON LEFT(i, 1) WHERE w GROUP BY 1 FOR SHARE', 'a a,b x', 'w'],
  ['INSERT INTO a (i) VALUES (1) ON DUPLICATE KEY UPDATE n = 1', 'a a', ''],
])('the tables and the WHERE of %s', ([sql, tables, where]) => {
  const change = readStatement(sql);
  expect([change.tables.map(({ name, alias }) => `${name} ${alias}`).join(), textOf(change.where).trim()]).toEqual([
    tables,
    where,
  ]);
});

test.for([
  ['UPDATE c SET used = 0 WHERE used = 1 AND c.`order_id` IN (:ids) AND k IN (1, 2)', 'c.`order_id`'],
  ['UPDATE c SET used = 0 WHERE order_id IN (:ids) OR used = 2', undefined],
  ['UPDATE c SET used = 0 WHERE order_id NOT IN (:ids)', undefined],
  ['UPDATE c SET used = 0 WHERE order_id IN (:ids) LIMIT 1', undefined],
  ['UPDATE c SET used = 0 WHERE used = 2 || used = 1 AND order_id IN (:ids)', undefined],
  ['UPDATE c SET used = 0 WHERE used = 1 && (order_id IN (:ids) AND (a OR b))', 'order_id'],
  ['UPDATE c SET used = 0 WHERE used BETWEEN 0 AND order_id IN (:ids)', undefined],
  ['UPDATE c SET used = 0 WHERE CASE WHEN end AND order_id IN (:ids) AND a THEN 0 ELSE 1 END', undefined],
  ['SELECT COUNT(*) FROM o WHERE id IN (:ids)', undefined],
  ['SELECT SUM(n) FROM o JOIN l ON l.oid = o.id WHERE o.id IN (:ids) GROUP BY sku, l.oid', 'o.id'],
  ['SELECT SUM(n) FROM o JOIN l ON l.oid = o.id WHERE o.id IN (:ids) GROUP BY sku, l.id', undefined],
])('the column by which a group can share %s', ([sql, column]) => {
  expect(orderColumnOf(readStatement(sql))?.text).toBe(column);
});

test.for([
  ['stock = stock + :amount, `sold` = s.`sold` - :amount, at = NOW()', true],
  ['stock = stock + :amount, version = version + 1', true],
  ['stock = stock + :amount, score = score + 0.4', false],
  ['stock = stock + :amount, sold_out = stock = 0', false],
  ['stock = LEAST(stock + :amount, 9)', false],
  ['stock = other + :amount', false],
] as const)('%s is additive: %s', ([set, additive]) => {
  const assignments = assignmentsIn(set);
  expect(
    isAdditive(
      assignments,
      assignments.map(({ column }) => column),
    ),
  ).toBe(additive);
});

test.for([
  ['SELECT a FROM l WHERE oid IN (:ids) UNION ALL SELECT b FROM g WHERE oid IN (:ids)', true],
  ['SELECT a FROM l WHERE oid IN (:ids) UNION ALL SELECT b FROM g WHERE oid IN (:ids) LIMIT 5', false],
  ['SELECT ROW_NUMBER() OVER () FROM l WHERE oid IN (:ids)', false],
  ['SELECT (SELECT MAX(n) FROM l WHERE oid IN (:ids)) FROM l WHERE oid IN (:ids)', false],
] as const)('%s keeps orders apart: %s', ([sql, apart]) => {
  expect(keepsOrdersApart(readStatement(sql))).toBe(apart);
});

test.for([
  ['o JOIN l ON l.oid = o.id JOIN s ON s.id = l.sku WHERE o.id = :id', 'o id,l oid,s '],
  ['o LEFT JOIN l ON l.oid = o.id AND l.oid = :id', 'o ,l oid'],
  ['o WHERE id = :id AND EXISTS (SELECT 1 FROM o s WHERE s.parent = id)', 'o id,o '],
  ['o WHERE id = :id AND EXISTS (SELECT 1 FROM p WHERE p.oid = o.id)', 'o id,p oid'],
])("the rows of %s that are the order's own", ([from, owned]) => {
  const reads = readsOf(readStatement(`SELECT 1 FROM ${from}`));
  expect(reads.map(({ table, ownedBy }) => `${table} ${[...ownedBy].join()}`).join()).toBe(owned);
});

test.for([
  ['a = 1 AND (b IS NULL && c > 0) AND d BETWEEN 1 AND e = 2', 'a,b'],
  ['a = 1 AND b = 2 || c = 3', ''],
  ['a = 1 AND (b = 2 OR c = 3) AND NOT d = 4', 'a'],
])('the columns that %s fixes', ([condition, columns]) => {
  expect([...fixedBy(tokenize(condition)).keys()].join()).toBe(columns);
});

test.for([
  ['INSERT INTO stock (a) SELECT stock FROM stock WHERE b IN (1)', '', true],
  ["UPDATE stock SET a = CONCAT(a, 'stock()'), b = CAST(b AS DECIMAL(9, 2))", 'FUNCTION concat,FUNCTION cast', true],
  ['UPDATE stock SET a = shop.stock(1)', 'FUNCTION stock', false],
  ['CALL stock', 'PROCEDURE stock', false],
  ['INSERT INTO a VALUES (LAST_INSERT_ID())', 'FUNCTION last_insert_id', false],
  ['UPDATE a SET n = @n', '', false],
  ['UPDATE a SET n = NEXT VALUE FOR numbers', '', false],
  ['UPDATE a SET n = 1 WHERE i = 1 /*!80000 OR 1 */', '', false],
] as const)('what %s calls', ([sql, calls, plain]) => {
  const tokens = tokenize(sql);
  expect([
    callsIn(tokens)
      .map(({ kind, name }) => `${kind} ${name}`)
      .join(),
    isPlain(tokens),
  ]).toEqual([calls, plain]);
});

test('the body of a program is read through its branches', () => {
  const body = `BEGIN SELECT n INTO stock FROM a FOR UPDATE; SET NEW.due = REPLACE(x, 'COMMIT', TRUNCATE(y, 1));
    IF NEW.a = 1 THEN UPDATE l JOIN s ON s.i = l.i SET s.qty = 1; ELSE REPLACE log VALUES (1); END IF;
    ROLLBACK WORK TO here; START TRANSACTION; END`;

  expect(readProgram(body)).toMatchObject({
    events: [
      { table: 's', event: 'UPDATE', columns: ['qty'] },
      { table: 'log', event: 'INSERT' },
      { table: 'log', event: 'DELETE' },
    ],
    sets: ['due'],
    commits: 'START TRANSACTION',
  });
});
