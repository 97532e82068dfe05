import { expect, test } from 'vitest';
import { load, refusal } from './files.ts';

const pem = (name) => `-----BEGIN ${name}-----`;
const FILES = { 'ca.pem': pem('CA'), 'cert.pem': pem('CERT'), 'key.pem': pem('KEY'), 'ca.der': '0' };
const DB = 'mysql://u:p@db/shop';
const unverified = { rejectUnauthorized: false };

test.each([
  [DB, { tls: { mode: 'preferred', options: unverified } }],
  ['mariadb://u:p@[::1]:3307/shop', { host: '::1', port: 3307 }],
  [`${DB}?ssl-mode=DISABLED&charset=utf8mb4`, { tls: { mode: 'disabled' } }],
  [`${DB}?ssl-mode=required`, { tls: { mode: 'required', options: unverified } }],
  [`${DB}?ssl-ca=ca.pem`, { tls: { mode: 'required', options: { rejectUnauthorized: true, ca: pem('CA') } } }],
  [
    `${DB}?ssl-mode=verify_identity&ssl-cert=cert.pem&ssl-key=key.pem`,
    {
      tls: {
        mode: 'required',
        options: { rejectUnauthorized: true, verifyIdentity: true, cert: pem('CERT'), key: pem('KEY') },
      },
    },
  ],
  [`${DB}?socket=/run/mysqld.sock`, { socketPath: '/run/mysqld.sock', tls: { mode: 'disabled' } }],
  ['jdbc:mysql://db/shop?user=u&password=p&useUnicode=true&useSSL=false', { tls: { mode: 'disabled' } }],
])('the database %s is understood', async (database, differences) => {
  const tls = { mode: 'preferred', options: unverified };
  const usual = { host: 'db', port: 3306, user: 'u', password: 'p', database: 'shop', tls };
  expect((await load({ database }, FILES)).database).toEqual({ ...usual, ...differences });
});

test.each([
  ['jdbc:mysql://db:3306/shop?serverTimezone=Asia/Shanghai', 'names no user. Write mysql://user:password@host'],
  ['postgres://u:p@db/shop', 'not a MySQL URL'],
  ['mysql://u:p@db', 'names no database'],
  ['mysql://u:p@db:70000/shop', 'a port lies between'],
  ['mysql://u:\ufffd@db/shop', 'is not UTF-8'],
  ['mysql://u:50%off@db/shop', 'as %25'],
  [`${DB}?ssl-ca=/home/me@corp/ca.pem`, 'unclear where the password ends'],
  [`${DB}?ssl=true`, 'the option ssl is not known'],
  [`${DB}?verifyServerCertificate=true`, 'is not known'],
  [`${DB}?ssl-mode=on`, 'ssl-mode must be one of'],
  [`${DB}?ssl-mode=verify_ca`, 'needs ssl-ca'],
  [`${DB}?ssl-mode=required&ssl-ca=ca.pem`, 'would not use ssl-ca'],
  [`${DB}?ssl-ca=gone.pem`, 'gone.pem (ENOENT)'],
  [`${DB}?ssl-ca=ca.der`, 'is not PEM'],
  [`${DB}?ssl-cert=cert.pem`, 'both the cert and its key'],
  ['mysql://u:p@127.0.0.1/shop?ssl-mode=verify_identity', 'cannot check an IP address'],
])('the database %s is refused: %s', async (database, cause) => {
  expect(await refusal(load({ database }, FILES))).toContain(cause);
});

const at = (host, port) => ({ host, port });

test.each([
  ['redis://cache', { kind: 'single', ...at('cache', 6379), db: 0 }],
  ['redis://u:p@#$@cache:7000/3', { kind: 'single', ...at('cache', 7000), db: 3, username: 'u', password: 'p@#$' }],
  ['rediss://cache/?ca=ca.pem', { kind: 'single', ...at('cache', 6379), db: 0, tls: { ca: pem('CA') } }],
  [
    { sentinels: ['a', 'b:1', at('c', 2)], name: 'm', password: 'p', sentinelPassword: 's', db: 2, tls: true },
    {
      kind: 'sentinel',
      sentinels: [at('a', 26_379), at('b', 1), at('c', 2)],
      name: 'm',
      password: 'p',
      sentinelPassword: 's',
      db: 2,
      tls: {},
    },
  ],
  [
    { cluster: ['rediss://:p@a:1', '[::1]:2'] },
    { kind: 'cluster', nodes: [at('a', 1), at('::1', 2)], db: 0, password: 'p', tls: {} },
  ],
  [
    { cluster: ['a'], tls: { ca: 'ca.pem', servername: 'cache' } },
    { kind: 'cluster', nodes: [at('a', 6379)], db: 0, tls: { ca: pem('CA'), servername: 'cache' } },
  ],
])('the Redis %j is understood', async (redis, address) => {
  expect((await load({ redis }, FILES)).redis).toEqual(address);
});

test.each([
  ['cache:6379', 'not a URL of the form redis://'],
  ['redis://cache/orders', 'must end in a db number'],
  ['redis://cache?db=1', 'the db number is its path'],
  ['redis://cache?ca=ca.pem', 'Write rediss://'],
  [{ sentinels: ['a'] }, 'sentinels needs name'],
  [{ sentinels: [], name: 'm' }, 'redis.sentinels: is empty'],
  [{ sentinels: ['redis://:p@a'], name: 'm' }, 'set sentinelPassword'],
  [{ sentinels: ['a'], name: 'm', cluster: ['b'] }, 'one of sentinels and cluster'],
  [{ cluster: ['a'], db: 1 }, 'only db 0'],
  [{ cluster: ['redis://:p@a', 'redis://:q@b'] }, 'differ in password'],
  [{ cluster: ['a', 'b:x'] }, 'redis.cluster[1]: not a URL'],
  [{ cluster: ['a'], tls: { cs: 'ca.pem' } }, 'redis.tls.cs: unknown key. Did you mean ca?'],
])('the Redis %j is refused: %s', async (redis, cause) => {
  expect(await refusal(load({ redis }, FILES))).toContain(cause);
});
