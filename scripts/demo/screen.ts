import { styleText } from 'node:util';

export type Style = Parameters<typeof styleText>[0];

const COLOURED = process.stdout.isTTY && process.stdout.hasColors();
let firstEventAt: number | undefined;

export function paint(style: Style, text: string): string {
  return COLOURED ? styleText(style, text) : text;
}

export function heading(text: string): void {
  console.log(`\n${paint('bold', text)}`);
}

export function showEvent(orderId: number, style: Style, what: string, detail: string): void {
  firstEventAt ??= Date.now();
  const time = `${((Date.now() - firstEventAt) / 1000).toFixed(1)}s`.padStart(7);
  console.log(`${paint('dim', time)}  #${orderId}  ${paint(style, what.padEnd(11))}  ${detail}`);
}
