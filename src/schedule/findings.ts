/** What the scans have found overdue, and which of it is worth telling. Pure. */
import {
  type Backlog,
  BEHIND,
  type Doubt,
  type MappingState,
  NAMED_ORDERS,
  type ScanFindings,
  type SomeOrders,
} from '../db/journal/mapping-state.ts';
import { MINUTE, SECOND } from '../lib/time/units.ts';

const BETWEEN_LOOKS = 3 * SECOND;
const NEVER = Number.POSITIVE_INFINITY;

/** The unpaid orders that one pass has found past their deadlines. */
export class Found {
  readonly overdue = { count: 0, oldestAt: NEVER };
  /** Those that nothing holds but the orders ahead of them. */
  readonly queued = { count: 0, oldestAt: NEVER };
  readonly ignored: SomeOrders = { count: 0, orderIds: [] };
  longOverdue = 0;

  constructor(private readonly overdueAlert: number) {}

  add(deadline: number, now: number, queued: boolean): void {
    // One that has only just fallen due is being cancelled, not overdue.
    if (now - deadline <= SECOND) return;
    for (const share of queued ? [this.overdue, this.queued] : [this.overdue]) {
      share.count++;
      share.oldestAt = Math.min(share.oldestAt, deadline);
    }
    if (now - deadline >= this.overdueAlert) this.longOverdue++;
  }

  /** Looking at a burst takes time from it, and from the checkouts. So that waits until it could be a problem. */
  worthALookAt(oldestAt: number, lastLookAt: number): number {
    return Math.max(lastLookAt + BETWEEN_LOOKS, oldestAt + Math.min(BEHIND, this.overdueAlert));
  }

  addIgnored(id: string): void {
    if (++this.ignored.count <= NAMED_ORDERS) this.ignored.orderIds.push(id);
  }
}

/** The first pass after an outage finds old orders and has them cancelled. Only a finding that lasts is alarming. */
export class Findings {
  private longOverdueSince?: number;
  /** The size of the present backlog, over the last minute. */
  private sizes: { at: number; count: number }[] = [];

  /** Whether the next pass would change the verdict. */
  unsettled = false;

  /** `before` is what the last holder of the lease has left. */
  review(found: Found, before: MappingState, now: number, doubts: Doubt[] = []): Partial<MappingState> {
    const { overdue, queued, ignored, longOverdue } = found;
    const since = this.longOverdueSince ?? (before.longOverdue > 0 ? 0 : NEVER);
    this.longOverdueSince = longOverdue > 0 ? Math.min(since, now) : NEVER;
    const confirmed = now - this.longOverdueSince >= BETWEEN_LOOKS;
    this.unsettled = queued.count > 0 || (longOverdue > 0 && !confirmed);
    const findings: ScanFindings = {
      backlog: this.backlog(queued, now),
      ignored: ignored.count ? ignored : undefined,
      doubts,
    };
    return {
      scannedAt: now,
      overdue: overdue.count,
      longOverdue: confirmed ? longOverdue : 0,
      oldestOverdueAt: overdue.count > 0 ? overdue.oldestAt : null,
      findings: JSON.stringify(findings),
    };
  }

  private backlog(queued: Found['queued'], now: number): Backlog | undefined {
    const earlier = this.sizes.filter(({ at }, index, all) => at > now - MINUTE || index === all.length - 1);
    this.sizes = queued.count > 0 ? [...earlier, { at: now, count: queued.count }] : [];
    if (!this.sizes.some(({ at }) => now - at >= BETWEEN_LOOKS)) return undefined;
    const peak = this.sizes.reduce((most, one) => (one.count >= most.count ? one : most));
    const shrunk = peak.count - queued.count;
    return { ...queued, endsAt: shrunk > 0 ? Math.round(now + (queued.count * (now - peak.at)) / shrunk) : null };
  }
}
