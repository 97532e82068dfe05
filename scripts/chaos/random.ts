import { createHash } from 'node:crypto';

/** A repeatable stream of choices. Each order and each kind of fault forks its own, so timing cannot reshuffle them. */
export class Random {
  private drawn = 0;

  constructor(private readonly seed: string) {}

  fork(name: string | number): Random {
    return new Random(`${this.seed}/${name}`);
  }

  /** A whole number, either end included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  chance(probability: number): boolean {
    return this.next() < probability;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)] as Item;
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const ranked = items.map((item) => ({ item, rank: this.next() }));
    return ranked.toSorted((a, b) => a.rank - b.rank).map(({ item }) => item);
  }

  private next(): number {
    return (
      createHash('sha256')
        .update(`${this.seed}#${this.drawn++}`)
        .digest()
        .readUInt32BE() /
      2 ** 32
    );
  }
}
