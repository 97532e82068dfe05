/** The one definition of the configuration. The library's input type and the editors' JSON Schema come from it. */
import { z } from 'zod';
import { DEFAULT_NAME } from './config.ts';
import { cron } from './cron.ts';
import { parseDatabaseUrl } from './database.ts';
import { alert } from './endpoint.ts';
import { orders } from './orders.ts';
import { redisAddress } from './redis.ts';
import { shards } from './shards.ts';
import { channel, reminder, retry, step } from './steps.ts';
import { absentIf, boolean, credential, fromText, integer, list, positiveDuration, text } from './values.ts';

const scan = z.strictObject({
  cron: cron.prefault('*/30 * * * * *').describe('When to scan, in UTC: six fields, seconds first.'),
  window: positiveDuration.prefault('15m').describe('How far back each scan looks.'),
});

const deadLetters = z.strictObject({
  alertAt: integer(1, 1e9).prefault(100).describe("Alert again at this many of a step's dead letters."),
  pauseAt: integer(1, 1e9).prefault(500).describe('Pause a step at this many new dead letters.'),
});

const limit = <Schema extends z.ZodType>(schema: Schema): Schema => absentIf((given) => given === '', schema);
const limits = z.strictObject({
  connections: limit(integer(1, 1000).prefault(8)).describe('Connections to each MySQL server, per worker.'),
  calls: limit(integer(1, 10_000).prefault(32)).describe('Outside calls at one time, per step and worker.'),
  ordersPerSecond: limit(integer(1, 1e6).optional()).describe('Slows a burst to this many cancellations a second.'),
});

const consoleKeys = z.strictObject({
  host: z
    .string()
    .regex(/^([\w.-]+|[\da-fA-F.]*(:[\da-fA-F.]*){2,})$/, 'must be a name or an address alone, such as 127.0.0.1.')
    .default('127.0.0.1')
    .describe('The address to listen on.'),
  port: integer(0, 65_535).prefault(3900).describe('The port to listen on. 0 takes any free one.'),
  password: credential.optional().describe('The password of the user admin. Required off loopback.'),
});

/** Modules and certificates are looked for from `directory`. */
export function configSchema(directory: string) {
  const steps = list(step(directory));
  const payment = z.strictObject({
    maxWait: positiveDuration.prefault('30m').describe('How long to keep asking before a dead letter.'),
    channels: list(channel(directory)).describe('Where to close a trade. The first match wins.'),
  });
  return z.strictObject({
    orders: orders(directory).describe("The shop's table of orders: table, id, unpaid, cancel and deadline."),
    database: fromText((url) => parseDatabaseUrl(url, directory))
      .optional()
      .describe('mysql://user:password@host:3306/shop. Default: the variable DATABASE_URL.'),
    redis: redisAddress(directory)
      .optional()
      .describe('A redis:// or rediss:// URL, { sentinels, name } or { cluster }. Default: the variable REDIS_URL.'),
    timeoutKeyPrefix: text.default('order:timeout:').describe("What comes before the id in the shop's Redis keys."),
    timeoutKeyFormat: z
      .enum(['plain', 'json', 'jdk'])
      .default('plain')
      .describe("How the shop's Redis client writes keys: as they are, in JSON quotes, or serialized by Java."),
    name: z
      .string()
      .regex(/^[A-Za-z0-9_.-]{1,64}$/, 'must be 1 to 64 of A-Z, a-z, 0-9, _, . and -.')
      .default(DEFAULT_NAME)
      .describe('Keeps apart two mappings that share a database or a Redis.'),
    shards: shards
      .optional()
      .describe("One mapping for each entry, named <name>.<key>, with the entry's values as variables."),
    steps: steps.describe('What else a cancellation does: SQL steps first, then follow-ups.'),
    onLatePayment: steps.describe('Follow-ups for an order that was paid after the worker cancelled it.'),
    reminders: list(reminder(directory)).describe(
      'Calls to make before the deadline of an order that is still unpaid.',
    ),
    payment: payment.prefault({}).describe('Closes the trade at the payment channel before cancelling.'),
    scan: scan.prefault({}).describe('The scan that finds orders without an event.'),
    retry: retry.optional().describe('The delays between attempts.'),
    deadLetters: deadLetters.prefault({}).describe('When dead letters raise an alert, and when they pause a step.'),
    overdueAlert: positiveDuration.prefault('5m').describe('Alert when an unpaid order is overdue by this much.'),
    limits: limits.prefault({}).describe("Bounds the worker's load on the shop."),
    console: z
      .union([consoleKeys, boolean(z.literal(false))], { error: 'must be { host, port, password }, or false.' })
      .prefault({})
      .describe('The operator page, health check and metrics, or false for none.'),
    alerts: list(alert).describe('Where to send alerts.'),
    retention: positiveDuration.prefault('30d').describe('How long to keep finished records.'),
  });
}

/** The keys of order-timeout.yaml. Durations are text, such as `'15m'`, and `run` may be a function. */
export interface ConfigInput extends z.input<ReturnType<typeof configSchema>> {}
