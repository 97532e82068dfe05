/** Every failure has one class, and the class alone decides what happens next. */
import { isBug, messageOf, propertyOf } from './errors.ts';
import { type Message, say, type Text } from './words/text.ts';

export type FailureClass = 'transient' | 'permanent' | 'unknown';

type Details = {
  /** A few words that many orders can share, such as `HTTP 400`. Dead letters and alerts are grouped by it. */
  reason: string;
  retryAfter?: number;
};

/** One order's attempt failed. */
export class Failure extends Error {
  override name = 'Failure';
  readonly class: FailureClass;
  readonly reason: string;
  /** The step that failed, where the caller cannot know. */
  step?: string;
  readonly retryAfter?: number;

  /** A message of `words/en/failures.ts` is its own reason. A quotation needs one. */
  constructor(failureClass: FailureClass, text: Message, details?: Partial<Details>);
  constructor(failureClass: FailureClass, text: Text, details: Details);
  constructor(
    failureClass: FailureClass,
    readonly text: Text,
    details: Partial<Details> = {},
  ) {
    super(say(text));
    this.class = failureClass;
    this.reason = details.reason ?? (text as Message).code;
    this.retryAfter = details.retryAfter;
  }
}

/** No order's fault: work waits without using attempts, and resumes by itself. */
export class Outage extends Error {
  override name = 'Outage';

  constructor(
    readonly server: 'mysql' | 'redis',
    readonly text: Text,
    cause?: unknown,
  ) {
    super(say(text), { cause });
  }
}

// By number, since the driver lacks or misnames some of MariaDB's codes.
const DEADLOCK = 1213;
export const LOCK_TIMEOUT = 1205;
export const NO_SUCH_COLUMN = 1054;
export const DENIED = 1142;
export const NO_SUCH_TABLE = 1146;
export const VIEW_NOT_EXPLAINED = 1345;
const NOT_WAITING = 3572;
/** Group Replication's form of a deadlock. */
const LOST_AT_COMMIT = 3101;
const REASONS: Record<number, string> = {
  [DEADLOCK]: 'deadlock',
  [LOST_AT_COMMIT]: 'deadlock',
  [LOCK_TIMEOUT]: 'locked',
  [NOT_WAITING]: 'locked',
  1062: 'duplicate key',
};
/** Besides locks: a row or a table that changed under the transaction, and time limits. */
const TRANSIENT = new Set([DEADLOCK, LOST_AT_COMMIT, LOCK_TIMEOUT, NOT_WAITING, 1020, 1412, 1969, 3024]);
/** An order's own data, beyond what SQLSTATE classes 21 to 23 cover: its size, several rows, truncation, a CHECK. */
const BAD_DATA = new Set([1153, 1172, 1265, 1366, 3819, 4025]);
/** Read-only in one of many ways, offline, or cut off from its cluster. */
const DEMOTED = new Set([1015, 1036, 1047, 1290, 1792, 1836, 1874, 3032, 3100, 3989]);
/** Out of disk, files, memory, threads or undo slots. */
const EXHAUSTED = [3, 1016, 1021, 1026, 1030, 1037, 1041, 1114, 1135, 1637, 3675];
const NO_LOGIN = [1045, 1129, 1130, 1820, 3118, 3159, 3955];
/** Also killed or dropped, a failed commit or binary log, statement logging, and ProxySQL without a server. */
const UNAVAILABLE = new Set([...DEMOTED, ...EXHAUSTED, ...NO_LOGIN, 1317, 1927, 3169, 4031, 1180, 1598, 1665, 9001]);
/** The same for every order until the schema is mended: a broken view, a missing default or definer. */
const BAD_SCHEMA = new Set([1356, 1364, 1449]);

/** Classes an error from a statement. A bug is neither the order's fault nor the server's, and is thrown on. */
export function classifySql(error: unknown): Failure | Outage {
  if (error instanceof Failure || error instanceof Outage) return error;
  if (isBug(error)) throw error;
  const errno = Number(propertyOf(error, 'errno'));
  const state = propertyOf(error, 'sqlState');
  const message = messageOf(error);
  // An error before the handshake, such as too many connections, has an empty state.
  if (typeof state !== 'string' || state === '') return new Outage('mysql', message, error);

  const details = { reason: REASONS[errno] ?? `SQL error ${errno}` };
  if (TRANSIENT.has(errno)) return new Failure('transient', message, details);
  if (BAD_DATA.has(errno) || /^2[123]/.test(state)) return new Failure('permanent', message, details);
  // 08 is the connection; 42 is a missing table, column or privilege, or bad syntax.
  if (UNAVAILABLE.has(errno) || BAD_SCHEMA.has(errno) || /^(08|42)/.test(state)) return new Outage('mysql', message);
  return new Failure('unknown', message, details);
}

/** Whether the same statement may work a moment later. */
export function isTemporary(error: unknown): boolean {
  const errno = Number(propertyOf(error, 'errno'));
  return TRANSIENT.has(errno) || UNAVAILABLE.has(errno) || /^(08|$)/.test(String(propertyOf(error, 'sqlState')));
}

/** Whether this server takes no writes, though another under the same name may. */
export function isDemoted(error: unknown): boolean {
  return DEMOTED.has(Number(propertyOf(error, 'errno')));
}

/** Runs a step's statements, so that what they throw names the step. */
export async function asStep<Result>(step: string, statements: Promise<Result>): Promise<Result> {
  return statements.catch((error: unknown) => {
    const failure = classifySql(error);
    if (failure instanceof Outage)
      throw new Outage(failure.server, { code: 'at', where: step, quote: failure.text }, failure);
    failure.step = step;
    throw failure;
  });
}

/** Somebody else held a row, which is no fault of the order's. */
export function isLockConflict({ reason }: Failure): boolean {
  return reason === 'deadlock' || reason === 'locked';
}

export function classifyStatus(status: number): FailureClass {
  if (status >= 500 || status === 408 || status === 429) return 'transient';
  return [400, 401, 403, 404, 410, 422].includes(status) ? 'permanent' : 'unknown';
}

/** ABORTED and PRX_CONN are a proxy's failures to open a tunnel. */
const NETWORK =
  /^(ECONN\w+|ETIMEDOUT|EPIPE|ENOTFOUND|EAI_AGAIN|E(HOST|NET)\w+|UND_ERR_(SOCKET|ABORTED|PRX_CONN|\w+_TIMEOUT))$/;

/** Classes what an outside call or a shop's function threw. */
export function classifyThrown(error: unknown): Failure | Outage {
  if (error instanceof Failure || error instanceof Outage) return error;
  // `fetch` keeps the network's error under `cause`.
  const code = propertyOf(error, 'code') ?? propertyOf(propertyOf(error, 'cause'), 'code');
  const reason = typeof code === 'string' ? code : error instanceof Error ? error.name : 'Error';
  const transient = propertyOf(error, 'transient') === true || NETWORK.test(reason) || reason === 'TimeoutError';
  const failureClass = propertyOf(error, 'permanent') === true ? 'permanent' : transient ? 'transient' : 'unknown';
  return new Failure(failureClass, messageOf(error), { reason });
}
