import { z } from 'zod';
import type { Host, RedisAddress } from '../lib/redis/connect.ts';
import { ConfigError } from './error.ts';
import { parseServerUrl, readSwitch, readTlsFiles } from './server-url.ts';
import { boolean, credential, fromText, integer, reading, text } from './values.ts';

const FORM = 'redis://:password@host:6379/0';
const SENTINEL_PORT = 26_379;
const REDIS_PORT = 6379;

type Single = Extract<RedisAddress, { kind: 'single' }>;

function parseRedisUrl(written: string, directory: string, defaultPort = REDIS_PORT): Single {
  const { scheme, user, password, host, port = defaultPort, path, options } = parseServerUrl(written, FORM);
  if (!/^rediss?$/.test(scheme)) throw new ConfigError(`not a Redis URL. Write ${FORM}, or rediss:// for TLS.`);
  if (!/^\d{0,5}$/.test(path)) throw new ConfigError(`the URL must end in a db number, as in ${FORM}.`);
  if (user && !password) throw new ConfigError(`a password needs a colon before it, as in ${FORM}.`);
  if (options.some(([name]) => !['ca', 'cert', 'key', 'verify', 'protocol'].includes(name))) {
    throw new ConfigError(
      'an option is not known. The URL takes ca, cert, key, verify and protocol; the db number is its path.',
    );
  }
  const { protocol = '3', ...tls } = Object.fromEntries(options);
  if (!/^[23]$/.test(protocol)) throw new ConfigError('protocol must be 2 or 3.');
  if (scheme === 'redis' && Object.keys(tls).length > 0)
    throw new ConfigError('ca, cert, key and verify need TLS. Write rediss://.');
  const verify = readSwitch('verify', tls.verify ?? 'true') === 'true';
  return {
    kind: 'single',
    host,
    port,
    db: Number(path),
    username: user || undefined,
    password: password || undefined,
    tls: scheme === 'rediss' ? readTls({ ...tls, verify }, directory) : undefined,
    ...(protocol === '2' && { protocol: 2 }),
  };
}

type GivenTls = { ca?: string; cert?: string; key?: string; servername?: string; verify?: boolean };

function readTls({ verify = true, ...given }: GivenTls, directory: string): RedisAddress['tls'] {
  if (!verify && given.ca) throw new ConfigError('verify=false would not use ca. Remove one of them.');
  return { ...given, ...readTlsFiles(given, directory), ...(!verify && { rejectUnauthorized: false }) };
}

function nodes(directory: string, defaultPort: number) {
  const url = (written: string) => (written.includes('://') ? written : `redis://${written.trim()}`);
  const pair = z.strictObject({
    host: text.describe("The node's name or address."),
    port: integer(1, 65_535).prefault(defaultPort).describe("The node's port."),
  });
  const node = z.union(
    [
      fromText((written) => parseRedisUrl(url(written), directory, defaultPort)),
      pair.transform((host): Single => ({ kind: 'single', db: 0, ...host })),
    ],
    { error: 'must be host:port.' },
  );
  return z.array(node).min(1, 'is empty. List at least one host:port.');
}

function topology(directory: string) {
  const files = z.strictObject({
    ca: text.optional().describe("The file of the server's certificate authority."),
    cert: text.optional().describe("The file of the worker's certificate."),
    key: text.optional().describe("The file of that certificate's key."),
    servername: text.optional().describe("The name on the server's certificate, if it is not the host's."),
    verify: boolean(z.boolean()).optional().describe('false accepts any certificate, such as a self-signed one.'),
  });
  const tls = z.union(
    [
      boolean(z.boolean()).transform((on) => (on ? {} : undefined)),
      files.transform(reading((given: GivenTls) => readTls(given, directory))),
    ],
    { error: 'must be true, false, or { ca, cert, key, servername, verify }.' },
  );
  return z.strictObject({
    sentinels: nodes(directory, SENTINEL_PORT).optional().describe('The Sentinels, as host:port.'),
    name: text.optional().describe('The name by which the Sentinels know the master.'),
    sentinelPassword: credential.optional().describe("The Sentinels' own password."),
    cluster: nodes(directory, REDIS_PORT).optional().describe('Some nodes of the Cluster, as host:port or URLs.'),
    username: credential.optional().describe('The ACL user.'),
    password: credential.optional().describe("Redis's password."),
    db: integer(0, 99_999).prefault(0).describe('The db number. A Cluster has only 0.'),
    tls: tls.optional().describe('true, or the files and the name to use for TLS.'),
  });
}

function toAddress(given: z.output<ReturnType<typeof topology>>): RedisAddress {
  const { sentinels, cluster, name, sentinelPassword, ...login } = given;
  if ((sentinels ?? cluster)?.some((node) => node.protocol))
    throw new ConfigError('protocol is for a proxy, which has a single URL. Remove it.');
  if (sentinels && !cluster) {
    if (!name) throw new ConfigError('sentinels needs name, by which they know the master, such as mymaster.');
    if (sentinels.some((node) => node.password || node.tls || node.db)) {
      throw new ConfigError('write each Sentinel as host:port, and set sentinelPassword, db and tls beside the list.');
    }
    return { kind: 'sentinel', sentinels: sentinels.map(hostOf), name, sentinelPassword, ...login };
  }
  if (!cluster || sentinels) throw new ConfigError(`give a URL such as ${FORM}, or one of sentinels and cluster.`);
  if (name || sentinelPassword) throw new ConfigError('name and sentinelPassword go with sentinels. Remove them.');
  if ([login, ...cluster].some(({ db }) => db !== 0)) throw new ConfigError('a Cluster has only db 0. Remove the db.');

  const logins: Pick<RedisAddress, 'username' | 'password' | 'tls'>[] = [login, ...cluster];
  const shared = <Key extends 'username' | 'password' | 'tls'>(key: Key) => {
    const values = logins.map((node) => node[key]).filter(Boolean);
    if (key !== 'tls' && new Set(values).size > 1) throw new ConfigError(`the nodes differ in ${key}. Give one.`);
    return values[0];
  };
  return {
    kind: 'cluster',
    nodes: cluster.map(hostOf),
    db: 0,
    username: shared('username'),
    password: shared('password'),
    tls: shared('tls'),
  };
}

function hostOf({ host, port }: Host): Host {
  return { host, port };
}

/** Certificate files are looked for from `directory`. */
export function redisAddress(directory: string) {
  return z.union(
    [fromText((url): RedisAddress => parseRedisUrl(url, directory)), topology(directory).transform(reading(toAddress))],
    { error: `must be a URL such as ${FORM}, or { sentinels, name }, or { cluster }.` },
  );
}
