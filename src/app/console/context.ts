import type { Config } from '../../config/config.ts';
import type { RunningMapping } from '../mapping.ts';
import type { Shared } from '../shared.ts';

/** A mapping of this process: running, or with the `failure` of its last start. */
export type Slot = { config: Config; running?: RunningMapping; failure?: string };
export type ConsoleContext = { shared: Shared; slots: Slot[] };
