import { proxies } from '../lib/http.ts';
import type { RedisAddress } from '../lib/redis/connect.ts';
import { type Account, type Config, calleesOf, type Endpoint, type Robot } from './config.ts';
import type { Filled } from './environment.ts';

type Secret = string | undefined;

const SECRET_NAME = /KEY|SECRET|TOKEN|PASS|_PWD|CREDENTIAL|PRIVATE/i;

/** Everything that must never be shown, in every form. `inEnvFile` are the names that `.env` sets. */
export function secretsOf(config: Omit<Config, 'secrets'>, inEnvFile: string[], used: Filled['used']): string[] {
  const { database } = config;
  const callers = calleesOf(config);
  const found: Secret[] = [
    database.password,
    database.tls.mode === 'disabled' ? undefined : database.tls.options.key,
    config.console ? config.console.password : undefined,
    ...ofRedis(config.redis),
    ...callers.flatMap((caller) => (caller.kind === 'http' ? ofEndpoint(caller.endpoint) : [])),
    ...callers.flatMap((caller) => (caller.kind === 'redis' ? ofRedis(caller.address) : [])),
    ...callers.flatMap((caller) => (caller.kind === 'builtIn' ? caller.accounts.flatMap(ofAccount) : [])),
    ...config.alerts.flatMap(ofRobot),
    ...ofVariables(inEnvFile, used),
    ...Object.values(proxies()).map((url) => /\/\/[^:]*:(.+)@/.exec(url)?.[1]),
  ];
  return [...new Set(found.flatMap((secret) => (secret ? formsOf(secret) : [])))];
}

/** A `run` module sees every variable, and may quote one in an error. A variable in a URL may be a token, however short. */
function ofVariables(inEnvFile: string[], used: Filled['used']): Secret[] {
  return Object.entries(process.env).flatMap(([name, value = '']) => {
    const keys = used.flatMap(([other, key]) => (other === name ? [key] : []));
    if (keys.includes('url')) {
      const path = /^https?:/i.test(value) && URL.canParse(value) ? new URL(value).pathname : undefined;
      return path === undefined ? [value] : path.split('/').filter((part) => /\d|[a-z][A-Z]/.test(part));
    }
    if (keys.length > 0 || /^(\d{1,5}|true|false)$/i.test(value)) return [];
    // Of the others in `.env`, only a plain word such as `production` is taken to be harmless.
    const unusual = inEnvFile.includes(name) && value.length >= 8 && !/^[a-z]+$/.test(value);
    return SECRET_NAME.test(name) || unusual ? [value] : [];
  });
}

/** The ways in which a service may echo it. PHP also escapes the slashes in JSON. */
function formsOf(secret: string): string[] {
  const inJson = JSON.stringify(secret).slice(1, -1);
  // Through a Buffer, since encodeURIComponent throws on half a surrogate pair.
  return [secret, encodeURIComponent(Buffer.from(secret).toString()), inJson, inJson.replaceAll('/', '\\/')];
}

function ofAccount(account: Account): Secret[] {
  return account.maker === 'stripe' ? [account.secretKey] : account.privateKey.split('\n').slice(1, -2);
}

function ofRedis(address: RedisAddress): Secret[] {
  const key = address.tls?.key;
  return [
    address.password,
    address.kind === 'sentinel' ? address.sentinelPassword : undefined,
    typeof key === 'string' ? key : undefined,
  ];
}

function ofEndpoint({ url, secret, headers }: Omit<Endpoint, 'timeout'>): Secret[] {
  const { pathname, search, searchParams } = new URL(url);
  const asWritten = search.split('&').map((pair) => pair.slice(pair.indexOf('=') + 1));
  return [
    ...(secret?.split(' ') ?? []).flatMap((one) => [one, one.replace(/^whsec_/, '')]),
    ...searchParams.values(),
    ...asWritten,
    // A long part of the path with a digit or mixed case is more likely a token than a word.
    ...pathname.split('/').filter((part) => part.length >= 16 && /\d|[a-z][A-Z]/.test(part)),
    ...Object.values(headers).flatMap(ofHeader),
  ];
}

function ofHeader(value: string): Secret[] {
  const [, scheme, token = ''] = /^(Bearer|Basic|Token) +(.+)$/i.exec(value) ?? [];
  if (scheme?.toLowerCase() !== 'basic') return [value, token];
  const [user, ...password] = Buffer.from(token, 'base64').toString().split(':');
  return [value, token, password.join(':') || user];
}

function ofRobot(robot: Robot): Secret[] {
  const last = new URL(robot.url).pathname.split('/').findLast(Boolean) ?? '';
  // Slack and Feishu end in their token. Elsewhere the last segment may be a word, such as "send".
  const isToken = robot.kind === 'slack' || robot.kind === 'feishu' || last.length >= 16;
  return [robot.url, isToken ? last : undefined, ...ofEndpoint(robot)];
}
