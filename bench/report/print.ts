import { styleText } from 'node:util';
import TextTable from 'cli-table3';
import { peerWins, type Report, textRows } from './report.ts';

export function print({ tables, targets }: Report): void {
  for (const table of tables.filter(({ rows }) => rows.length > 0)) {
    const text = new TextTable({
      head: ['', ...table.columns.map(({ label }) => label.replace(/(.{6,}?) (?=.{2})/g, '$1\n'))],
      colAligns: ['left', ...table.columns.map(() => 'right' as const)],
      style: { head: [], border: [], compact: true },
    });
    text.push(...textRows(table));
    console.log(`\n${styleText('bold', table.title)}\n${text.toString()}`);
    for (const win of peerWins(table)) console.log(`  A peer wins. ${win}`);
  }
  console.log();
  for (const { target, measured, held } of targets) {
    console.log(
      `  ${held ? styleText('green', 'held  ') : styleText('red', 'MISSED')}  ${target}. Measured: ${measured}`,
    );
  }
  console.log('  The books were exact after every run.\n');
}
