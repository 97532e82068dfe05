import type { Pool, RowDataPacket } from 'mysql2/promise';
import { heading, paint } from './screen.ts';
import { OPENING_STOCK } from './shop.ts';

/** Prints the books, and returns whether they are right. */
export async function checkBooks(db: Pool): Promise<boolean> {
  heading('The books, checked against the database');
  const checks = [...(await checkStock(db)), ...(await checkOrders(db))];
  for (const [right, text] of checks) console.log(`  ${right ? paint('green', '✓') : paint('red', '✗')} ${text}`);
  return checks.every(([right]) => right);
}

type Check = [right: boolean, text: string];

async function checkStock(db: Pool): Promise<Check[]> {
  const [rows] = await db.query<RowDataPacket[]>(
    `SELECT name, stock, (SELECT COALESCE(SUM(quantity), 0) FROM order_lines JOIN orders o ON o.id = order_id
       WHERE product_id = p.id AND status = 'PAID') AS sold FROM products p ORDER BY id`,
  );
  return rows.map(({ name, stock, sold }) => [
    stock === OPENING_STOCK - Number(sold),
    `${`${name}:`.padEnd(7)} ${OPENING_STOCK} at the start, ${sold} sold, ${stock} in stock`,
  ]);
}

async function checkOrders(db: Pool): Promise<Check[]> {
  async function count(rows: string): Promise<number> {
    const [[row]] = await db.query<RowDataPacket[]>(`SELECT COUNT(*) AS found FROM ${rows}`);
    return Number(row?.found);
  }
  const paid = await count('orders WHERE paid_at IS NOT NULL');
  const cancelled = await count("orders WHERE status = 'CANCELLED'");
  const unpaid = await count("orders WHERE status = 'UNPAID'");
  const both = await count('orders WHERE paid_at IS NOT NULL AND cancelled_at IS NOT NULL');
  const early = await count('orders WHERE cancelled_at < expires_at');
  const emailed = await count("order_timeout_journal WHERE kind = 'cancellation' AND state = 'done'");
  const dead = await count("order_timeout_journal WHERE state = 'dead'");
  return [
    [unpaid === 0, `${paid} orders paid, ${cancelled} cancelled, ${unpaid} forgotten`],
    [both + early === 0, `${both} cancelled though paid, ${early} cancelled early`],
    [emailed + dead === cancelled, `${emailed} of ${cancelled} buyers emailed, ${dead} kept as a dead letter`],
  ];
}
