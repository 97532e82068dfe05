/** Where the worker calls: the shop's endpoints, and the robots that take alerts. */
import { z } from 'zod';
import { propertyOf } from '../lib/errors.ts';
import type { Endpoint, Robot } from './config.ts';
import { ConfigError } from './error.ts';
import { percentDecode } from './server-url.ts';
import { absentIf, callTimeout, credential, DEFAULT_CALL_TIMEOUT, fromText, reading } from './values.ts';

const MAKE_SECRET = `node -p "'whsec_' + crypto.randomBytes(32).toString('base64')"`;
const SECRET_BYTES = 24;
const BASE64 = /^(whsec_)?([A-Za-z\d+/]{4})+([A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/;
const OWN_HEADERS =
  /^(webhook-(id|timestamp|signature)|content-(length|type)|transfer-encoding|connection|upgrade|keep-alive|expect)$/i;

const url = fromText(parseHttpUrl).describe('The URL to POST to, starting with http:// or https://.');

const oneSecret = credential
  .refine((secret) => secret === undefined || BASE64.test(secret), {
    error: `must be Base64, as Standard Webhooks asks, with or without whsec_ before it. Make one with: ${MAKE_SECRET}`,
    abort: true,
  })
  .refine(
    (secret) => secret === undefined || Buffer.byteLength(secret.replace(/^whsec_/, ''), 'base64') >= SECRET_BYTES,
    `is too short: Standard Webhooks asks for ${SECRET_BYTES} bytes or more. Make one with: ${MAKE_SECRET}`,
  );
const secretList = z
  .array(oneSecret)
  .transform((secrets) => secrets.filter(Boolean).join(' '))
  .refine(Boolean, 'holds no secret, so calls would go unsigned. Give it one, or remove the key.');

const webhookSecret = z
  .union([oneSecret, secretList], { error: 'must be a secret, or a list of secrets.' })
  .optional()
  .describe('Signs each call, following Standard Webhooks: whsec_ and Base64. With a list, each one signs.');

const headers = z
  .record(
    z.string(),
    z
      .string()
      .trim()
      .regex(/^[\t -~]*$/, 'a header must be one line of ASCII. Encode the rest.'),
  )
  .superRefine((given, context) => {
    const seen = new Set<string>();
    for (const name of Object.keys(given)) {
      const refuse = (message: string) => context.addIssue({ code: 'custom', path: [name], message });
      if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) refuse("not a header's name. Use letters, digits and hyphens.");
      else if (OWN_HEADERS.test(name)) refuse('the worker sets this header itself. Remove it.');
      else if (seen.has(name.toLowerCase())) refuse('is given twice, in different case. Remove one.');
      seen.add(name.toLowerCase());
    }
  })
  .default({})
  .describe('More headers for each call.');

function parseHttpUrl(written: string): URL {
  const parsed = /^https?:\/\/[^\s/]\S*$/i.test(written.trim()) && URL.canParse(written) && new URL(written);
  if (!parsed || written.includes('#')) {
    throw new ConfigError(
      'not a URL such as https://shop.example/hook. Write a # in it as %23, and / in a password as %2F.',
    );
  }
  return parsed;
}

type CallKeys = { url: URL; secret?: string; headers?: Record<string, string> };

/** Moves `user:password@` out of the URL and into a header. */
function toDestination({ url: given, secret, headers: others = {} }: CallKeys): Omit<Endpoint, 'timeout'> {
  const destination = { url: given.origin + given.pathname + given.search, secret, headers: others };
  if (!given.username && !given.password) return destination;
  if (Object.keys(others).some((name) => name.toLowerCase() === 'authorization')) {
    throw new ConfigError('has both a login in its URL and an Authorization header. Remove one.');
  }
  const login = Buffer.from(percentDecode(`${given.username}:${given.password}`)).toString('base64');
  return { ...destination, headers: { ...others, Authorization: `Basic ${login}` } };
}

export const endpointKeys = z.strictObject({
  url,
  secret: webhookSecret,
  headers,
  timeout: callTimeout.default(DEFAULT_CALL_TIMEOUT).describe('How long to wait for the answer. Default 10s.'),
});

export function toEndpoint(given: z.output<typeof endpointKeys>): Endpoint {
  return { ...toDestination(given), timeout: given.timeout };
}

export const endpoint = endpointKeys.transform(reading(toEndpoint));

type RobotKeys = CallKeys & Pick<Robot, 'language'>;

function robot<Keys extends z.ZodType<RobotKeys>>(kind: Robot['kind'], keys: Keys, description: string) {
  const on = keys.transform(
    reading((given: RobotKeys): Robot => ({ kind, language: given.language, ...toDestination(given) })),
  );
  return absentIf((given) => propertyOf(given, 'url') === '', on.optional()).describe(
    `${description} An empty url turns it off.`,
  );
}

const robotSecret = credential.refine(
  (secret = '') => /^[!-~]*$/.test(secret),
  "holds a space or a character that is not ASCII. Copy it again from the robot's settings.",
);
const language = z.enum(['en', 'zh']).optional().describe('The language of its alerts. English by default.');
const unsigned = z.strictObject({ url, language });
const signed = unsigned.extend({ secret: robotSecret.optional().describe("The robot's signing secret.") });

export const alert = z.strictObject({
  dingtalk: robot('dingtalk', signed, 'A DingTalk robot.'),
  wecom: robot('wecom', unsigned, 'A WeCom robot.'),
  feishu: robot('feishu', signed, 'A Feishu or Lark robot.'),
  slack: robot('slack', unsigned, 'A Slack incoming webhook.'),
  http: robot('http', unsigned.extend({ secret: webhookSecret, headers }), 'An endpoint of your own.'),
});
