/** Spreads the leases of many mappings evenly over the workers that run them. Each worker decides alone. Pure. */
export class Leases {
  private readonly mappings = new Map<string, { workerIds: string; held: boolean }>();

  /** Whether this worker should hold the lease. `workerIds` are the ids of all that run the mapping, this one included. */
  wants(name: string, workerIds: string[]): boolean {
    const own = { workerIds: workerIds.toSorted().join(), held: false };
    const alike = [...this.mappings.set(name, own).values()].filter((other) => other.workerIds === own.workerIds);
    return alike.filter(({ held }) => held).length < Math.ceil(alike.length / workerIds.length);
  }

  /** A mapping that this worker cannot reach must not use up its share. */
  forget(name: string): void {
    this.mappings.delete(name);
  }

  /** Also call it before asking for a lease, or several mappings would count on the same free place. */
  note(name: string, held: boolean): void {
    const own = this.mappings.get(name);
    if (own) own.held = held;
  }
}
