/** The configuration once it is checked: defaults are filled in, and every duration is in milliseconds. */
import { hash } from 'node:crypto';
import type { RedisAddress } from '../lib/redis/connect.ts';
import type { KeyNaming } from '../lib/redis/timeout-keys.ts';
import type { StepFunction } from './functions.ts';

export const DEFAULT_NAME = 'orders';

export type Config = KeyNaming & {
  /** What to call the configuration in an error: its file, or `configuration` when a program passed it. */
  source: string;
  name: string;
  /** For one of `shards`: the name that they share, and the first one's database. */
  shardOf?: { name: string; database: string };
  /** Whether a command without `--name` could mean another mapping. */
  needsName?: boolean;
  /** Which of the settings that mappings share this one sets itself. */
  explicit: { console: boolean; connections: boolean; keyPrefix: boolean };
  database: DatabaseAddress;
  redis: RedisAddress;
  orders: Mapping;
  sqlSteps: SqlStep[];
  followUps: FollowUp[];
  onLatePayment: FollowUp[];
  reminders: Reminder[];
  payment: { maxWait: number; channels: Channel[] };
  scan: { cron: string; window: number };
  retry: Retry;
  deadLetters: { alertAt: number; pauseAt: number };
  overdueAlert: number;
  limits: { connections: number; calls: number; ordersPerSecond?: number };
  console: false | { host: string; port: number; password?: string };
  alerts: Robot[];
  retention: number;
  /** Every value that must never be shown. */
  secrets: string[];
};

export type DatabaseAddress = {
  host: string;
  port: number;
  socketPath?: string;
  user: string;
  password: string;
  database: string;
  allowPublicKeyRetrieval?: false;
  /** A proxy ignores the session's time limits, and the operator has set its own. */
  proxyTimeouts?: true;
  /** `options` go to the driver as they are. With `preferred`, a server without TLS is used in the clear. */
  tls: { mode: 'disabled' } | { mode: 'preferred' | 'required'; options: MysqlTls };
};
export type MysqlTls = {
  rejectUnauthorized: boolean;
  verifyIdentity?: boolean;
  ca?: string;
  cert?: string;
  key?: string;
};

export type Mapping = {
  table: string;
  id: string;
  number?: string;
  unpaid: string;
  paid?: string;
  reopens?: 'never' | 'with-new-time';
  cancel:
    | { kind: 'set'; set: string }
    | { kind: 'statement'; sql: string }
    | { kind: 'via'; callee: Callee; concurrency: number; cancelled: string };
  /** `deadline` or `timeoutFrom`, as a column or as an expression. A `deadline` has the one rule `{ after: 0 }`. */
  time: { key: 'deadline' | 'timeoutFrom' } & ({ column: string; sql?: never } | { column?: never; sql: string });
  rules: TimeoutRule[];
  grace: number;
  /** `server`, an offset such as `+08:00` (UTC is `+00:00`), or a name such as `Asia/Shanghai`. */
  timezone?: string;
  timeUnit: 'seconds' | 'milliseconds';
  fields: string[];
};
export type TimeoutRule = { when?: string; after: number | 'never' | { sql: string; unit: number } };

export type Retry = { fast: number[] | 'adaptive'; slow: number[] };
/** `secret` holds several, with spaces between them, while they are being rotated. */
export type Endpoint = { url: string; secret?: string; headers: Record<string, string>; timeout: number };

/** `path` is where a step or channel stands in the file, such as `steps[2]`. */
type Step = { name: string; path: string; retry: Retry };
export type RestoreStep = Step & { kind: 'restore'; from: string; table: string; key: string | string[]; set: string };
export type StatementStep = Step & { kind: 'sql'; sql: string };
export type SqlStep = RestoreStep | StatementStep;

export type HttpStep = Step & { kind: 'http'; endpoint: Endpoint; items?: string };
export type RedisStep = Step & {
  kind: 'redis';
  command: 'del' | 'incrby' | 'hincrby' | 'srem';
  onlyIfExists: boolean;
  from: string;
  address: RedisAddress;
};
export type RunStep = Step & { kind: 'run'; run: StepFunction; timeout: number; items?: string };
export type RefundStep = Step & { kind: 'refund' };
export type FollowUp = HttpStep | RedisStep | RunStep | RefundStep;

export type Reminder = (HttpStep | RunStep) & { before: number };

/** The shop's own code: behind a URL, or in a module. */
export type Callee = { kind: 'http'; endpoint: Endpoint } | { kind: 'run'; run: StepFunction; timeout: number };
export type Channel = { path: string; when?: string } & (Callee | BuiltIn);
export type BuiltInChannel = Channel & BuiltIn;
type BuiltIn = { kind: 'builtIn'; accounts: Account[]; trades?: string };

export const MAKERS = { alipay: 'Alipay', wechat: 'WeChat Pay', stripe: 'Stripe' };
export type Account = AlipayAccount | WechatAccount | StripeAccount;
/** Keys are PEM, and `publicKey` is the maker's. */
type Signing = { url: string; privateKey: string; publicKey: string };
export type AlipayAccount = Signing & {
  maker: 'alipay';
  appId: string;
  certificates?: Record<'appCert' | 'alipayCert' | 'rootCert', string>;
};
export type WechatAccount = Signing & { maker: 'wechat'; merchantId: string; serial: string; publicKeyId: string };
export type StripeAccount = { maker: 'stripe'; url: string; secretKey: string };

export type Robot = {
  kind: 'dingtalk' | 'wecom' | 'feishu' | 'slack' | 'http';
  url: string;
  secret?: string;
  headers: Record<string, string>;
  language?: 'en' | 'zh';
};

/** The worker's own steps. A configured step cannot take their names. */
export const CANCEL_STEP = 'cancel';
export const PAYMENT_STEP = 'payment';

/** The steps whose pause stops cancelling. */
export function cancellingSteps(config: Config): string[] {
  return [PAYMENT_STEP, CANCEL_STEP, ...config.sqlSteps.map(({ name }) => name)];
}

/** Every step that an order can pass through, in that order. */
export function stepNames(config: Config): string[] {
  const cancelling = cancellingSteps(config).filter(
    (name) => name !== PAYMENT_STEP || config.payment.channels.length > 0,
  );
  const names = (steps: FollowUp[]): string[] => steps.map(({ name }) => name);
  return [...names(config.reminders), ...cancelling, ...names(config.followUps), ...names(config.onLatePayment)];
}

/** The steps that run outside the transaction. */
export function outsideSteps(config: Pick<Config, 'followUps' | 'onLatePayment' | 'reminders'>): FollowUp[] {
  return [...config.followUps, ...config.onLatePayment, ...config.reminders];
}

export function queryOf(step: FollowUp): string | undefined {
  if (step.kind === 'refund') return undefined;
  return step.kind === 'redis' ? step.from : step.items;
}

export function builtInChannels({ payment }: Pick<Config, 'payment'>): BuiltInChannel[] {
  return payment.channels.filter((channel) => channel.kind === 'builtIn');
}

/** Where an order waits to be cancelled. Each payment channel has a lane of its own, so that none holds up another. */
export function cancelLane(channel: number | null): string {
  return channel === null ? CANCEL_STEP : `${CANCEL_STEP}#${channel}`;
}

export function stepAt(lane: string): string {
  return lane.startsWith(`${CANCEL_STEP}#`) ? CANCEL_STEP : lane;
}

/** Everything that a worker may call. */
export function calleesOf({ orders, payment, ...steps }: Omit<Config, 'secrets'>): (Callee | Channel | FollowUp)[] {
  const via = orders.cancel.kind === 'via' ? [orders.cancel.callee] : [];
  return [...via, ...outsideSteps(steps), ...payment.channels];
}

/** A short name for what a configuration does to orders. Addresses, secrets and limits are no part of it. */
export function digestOf({ orders, sqlSteps, followUps, onLatePayment, payment, reminders }: Config): string {
  return digest([orders, sqlSteps, followUps, onLatePayment, payment, ...reminders]);
}

/** A short hash of any part of a configuration. */
export function digest(part: unknown): string {
  const text = JSON.stringify(part, (key, value: unknown) =>
    /^(endpoint|address|accounts|retry)$/.test(key) ? 0 : value,
  );
  return hash('sha256', text).slice(0, 8);
}

/** The name of the file's mapping, or of all its shards. */
export function baseNameOf({ name, shardOf }: Config): string {
  return shardOf?.name ?? name;
}

/** A command to suggest to a person, who will paste it as it is. The `name` of a file covers all its shards. */
export function commandFor(config: Config, words: string, name = config.name): string {
  return `order-timeout ${words}${config.needsName ? ` --name ${name}` : ''}`;
}

/** Mappings for which this is equal can share a pool of connections. */
export function serverOf({ database }: Config): string {
  return JSON.stringify({ ...database, database: undefined });
}
