import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test('without a terminal the demo tells its story, finds the books right and exits', async ({ signal }) => {
  const { stdout } = await promisify(execFile)('npm', ['run', 'demo'], { signal });
  const story = (id: number) =>
    [...stdout.matchAll(new RegExp(`#${id}  (.+?)  `, 'g'))].map(([, what]) => what).join(', ');

  expect(stdout).toMatch(/products \S+ +stock 18 → 20[^]*The rehearsal passed/);
  expect([1002, 1003, 1004, 1005, 1006, 1007, 1008, 1009, 1010].map(story)).toEqual([
    'placed, paid',
    'placed, cancelled, emailed',
    'placed, paid',
    'placed, cancelled, emailed, refused',
    'placed, reminded, paid',
    'placed, closed, cancelled, emailed, refused',
    'placed, key lost, cancelled, emailed',
    'placed, cancelled, failed, failed, emailed',
    'placed, cancelled, failed, failed, failed, failed, dead letter',
  ]);
  expect(stdout).toContain('✓ teapot: 20 at the start, 1 sold, 19 in stock');
  expect(stdout).toContain('✓ 4 orders paid, 6 cancelled, 0 forgotten');
}, 180_000);
