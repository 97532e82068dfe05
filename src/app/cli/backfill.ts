import { commandFor } from '../../config/config.ts';
import { SECOND } from '../../lib/time/units.ts';
import { counted, number, shellWord } from '../../lib/wording.ts';
import { type Backfill, type Backlog, backfill, countBacklog, type Tally } from '../../ops/backfill.ts';
import type { ShopContext } from '../../ops/context.ts';
import { type Lines, plain } from './output.ts';
import { onlyOne, type Session, SOURCE, withShop } from './session.ts';

export async function runBackfill(session: Session, { since, yes }: { since?: string; yes?: boolean }): Promise<void> {
  const work = yes ? cancelThem : countThem;
  await withShop(onlyOne(await session.configs()), (context) => work(session, context, since), { migrated: false });
}

async function countThem(session: Session, context: ShopContext, since?: string): Promise<void> {
  const command = commandFor(context.config, `backfill${since ? ` --since ${shellWord(since)}` : ''} --yes`);
  session.report(await countBacklog(context, since), (backlog) => [
    found(backlog),
    backlog.count > 0 && `Nothing was changed. To cancel: ${session.suggest(command)}`,
  ]);
}

async function cancelThem(session: Session, context: ShopContext, since?: string): Promise<void> {
  const stopping = new AbortController();
  // The same signal again ends the process at once, which MySQL answers by rolling the group back.
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stopping.abort());
  const options = { since, source: SOURCE, stop: stopping.signal, onProgress: progressPrinter() };
  const result = await backfill(context, options).finally(() => process.stderr.isTTY && console.error());
  session.report({ ...result, stopped: result.stopped && session.redact(result.stopped) }, summary);
  if (result.stopped !== null || result.busy + result.unreadable > 0) process.exitCode = 1;
}

function found({ count, since, before }: Backlog): string {
  return `${counted(count, 'unpaid order')} fell due ${since ? `since ${since} and ` : ''}before ${before}.`;
}

/** On standard error: one line that is redrawn on a terminal, and a line every few seconds in a pipe. */
function progressPrinter(): (backlog: Backlog, tally: Tally) => void {
  const { isTTY } = process.stderr;
  let printedAt = Number.NEGATIVE_INFINITY;
  return (backlog, tally) => {
    const done = Object.values(tally).reduce((sum, count) => sum + count, 0);
    if (done === 0) return console.error(found(backlog));
    if (done < backlog.count && performance.now() - printedAt < (isTTY ? SECOND / 10 : 5 * SECOND)) return;
    printedAt = performance.now();
    const percent = Math.floor((100 * done) / Math.max(backlog.count, done));
    const line = `${number(done)} of ${counted(backlog.count, 'order')} (${percent}%)`;
    process.stderr.write(isTTY ? `\r${line}` : `${line}\n`);
  };
}

function summary(result: Backfill): Lines {
  const { cancelled, handedOver, skipped, keyLive, busy, unreadable, stopped, waiting, workers } = result;
  const line = (count: number, text: string): string | false => count > 0 && `${counted(count, 'order')} ${text}`;
  const steps = Object.entries(waiting).map(([step, count]) => `${counted(count, 'order')} at ${plain(step)}`);
  return [
    `${counted(cancelled, 'order')} cancelled.`,
    line(handedOver, 'handed to the workers, for a payment check, cancelVia or a retry.'),
    line(skipped, 'skipped: paid or extended meanwhile, or in the journal already.'),
    line(keyLive, 'left for a live key.'),
    line(busy, 'left because of a locked row or a brake. Run it again.'),
    line(unreadable, 'could not be read. Run `order-timeout doctor`.'),
    steps.length > 0 &&
      `Left to workers: ${steps.join(', ')}.${workers === 0 ? ' None is running: start `order-timeout worker`.' : ''}`,
    stopped !== null && `Stopped early. ${plain(stopped)}\nRunning it again goes on from here.`,
  ];
}
