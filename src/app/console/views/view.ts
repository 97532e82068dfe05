import type { Words } from '../../../lib/words/english.ts';
import type { Verdict } from '../../../observe/problems.ts';
import type { Charts } from '../../../ops/charts.ts';
import type { Letter, LetterDetail } from '../../../ops/dead-letters.ts';
import type { Explanation } from '../../../ops/explain.ts';
import type { LatePayment } from '../../../ops/late-payments.ts';
import type { Status } from '../../../ops/status.ts';
import type { Place } from '../requests.ts';

/** One mapping in the list of all. `file` is the name that it shares with the other shards of its file. */
export type OverviewLine = Verdict & { name: string; file: string; failure?: string };

/** What can be shown without MySQL. `baseNames` is empty for a worker with one mapping. */
export type Frame = { name: string; baseNames: string[]; retention: number; place: Place; words: Words };

export type Shown = {
  status: Status;
  charts: Charts;
  /** A page of the group that is open. */
  letters?: { items: Letter[]; next: number | null };
  letter?: LetterDetail;
  late?: LatePayment[];
  /** `job` is its queue and its id in Bull Board. */
  order?: (Explanation & { job?: string }) | { orderId: string; failure: string };
};

export type View = Frame & Shown;
