/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, [Item, ...Item[]]> {
  const groups = new Map<Key, [Item, ...Item[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function* chunksOf<Item>(items: Item[], size: number): Generator<Item[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

/**
 * One bad item must not fail the others. While `attempt` answers `false`, it is given the items again in so many
 * `parts`, and those in parts, until the item at fault stands alone.
 */
export async function splitOnFailure<Item>(
  items: Item[],
  parts: number,
  attempt: (some: Item[]) => Promise<boolean>,
): Promise<void> {
  if (items.length === 0 || (await attempt(items)) || items.length === 1) return;
  for (const some of chunksOf(items, Math.ceil(items.length / parts))) await splitOnFailure(some, parts, attempt);
}

/** Reads page after page, until one is not full. `read` is given the last row of the page before. */
export async function* paged<Row>(size: number, read: (last?: Row) => Promise<Row[]>): AsyncGenerator<Row[]> {
  let last: Row | undefined;
  do {
    const page = await read(last);
    if (page.length > 0) yield page;
    last = page[size - 1];
  } while (last);
}

export function sum(counts: { count: number }[]): number {
  return counts.reduce((total, { count }) => total + count, 0);
}
