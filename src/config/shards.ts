/** One file for many tables: each entry of `shards` makes a mapping, with the entry's values as variables. */
import { z } from 'zod';

const MOST_SHARDS = 1024;

const variables = z.record(
  z.string().regex(/^[A-Za-z_]\w*$/),
  z.union([z.string(), z.int()], { error: 'must be text or a whole number.' }),
  { error: 'must hold variables, each named with letters, digits and _, such as { N: 0 }.' },
);

export const shards = z
  .record(z.string().regex(/^[A-Za-z0-9_-]+$/), variables, {
    error: 'must hold shards, each named with letters, digits, _ and -, such as a: { N: 0 }.',
  })
  .refine((all) => Object.keys(all).length > 0, 'is empty. Add a shard, or remove the key.')
  .refine((all) => Object.keys(all).length <= MOST_SHARDS, `holds more than ${MOST_SHARDS}, which is the limit.`);
