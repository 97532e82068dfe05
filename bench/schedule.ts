/** Orders `first` to `last`, due from `start` on at `perSecond`, or all at `start` if that is 0. */
export type Schedule = { first: number; last: number; start: number; perSecond: number };

export function deadlineOf({ first, start, perSecond }: Schedule, id: number): number {
  return perSecond === 0 ? start : start + Math.floor(((id - first) * 1000) / perSecond);
}

/** The same, as a DATETIME in SQL. */
export function deadlineSql({ first, start, perSecond }: Schedule, id: string): string {
  const offset = perSecond === 0 ? '0' : `(${id} - ${first}) * 1000 DIV ${perSecond}`;
  return `FROM_UNIXTIME((${start} + ${offset}) / 1000)`;
}

export function idsFrom(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

export function* groupsOf<Item>(items: Item[], size: number): Generator<Item[]> {
  for (let index = 0; index < items.length; index += size) yield items.slice(index, index + size);
}
