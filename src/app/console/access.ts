/** Who may ask. These hooks run before every route, Bull Board's too, and before a body is read. */
import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import basicAuth from '@fastify/basic-auth';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { isLoopback } from '../../config/conflicts.ts';
import type { Log } from '../../observe/log.ts';
import { Guesses } from './guesses.ts';

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

export class Refusal extends Error {
  override name = 'Refusal';

  constructor(
    readonly statusCode: number,
    message: string,
  ) {
    super(message);
  }
}

export async function guardAccess(app: FastifyInstance, password: string | undefined, log: Log): Promise<void> {
  if (password !== undefined) {
    const guesses = new Guesses(log);
    // A browser that has logged in never waits, although a proxy may give it the address of somebody who guesses.
    const known = `order_timeout_${randomBytes(2).toString('hex')}=${randomBytes(16).toString('hex')}`;
    await app.register(basicAuth, {
      authenticate: { realm: 'order-timeout' },
      async validate(user, given, request, reply) {
        const right = sameText(`${user}:${given}`, `admin:${password}`);
        const returning = request.headers.cookie?.split('; ').some((cookie) => sameText(cookie, known));
        if (!(returning && right) && !(await guesses.awaitTurn(request.ip, right)))
          throw new Refusal(429, 'Too many wrong passwords have come from this address. Try again in a moment.');
        if (!right) throw new Refusal(401, 'Log in as admin, with console.password.');
        if (!returning) void reply.header('set-cookie', `${known}; Path=/; HttpOnly; SameSite=Strict`);
      },
    });
  }
  // Any site can post a form or plain text without asking first. JSON it cannot.
  app.removeContentTypeParser('text/plain');

  app.addHook('onRequest', (request, reply, done) => {
    void reply.headers(HEADERS);
    if (isWrite(request) && !isFromOwnOrigin(request))
      done(new Refusal(403, 'A write from another origin is refused.'));
    else if (isFetchedByOtherSite(request))
      done(new Refusal(403, 'Another site may link here, but not load from here.'));
    else if (password !== undefined) app.basicAuth(request, reply, done);
    else if (isForwarded(request)) done(new Refusal(403, 'Behind a proxy, the console needs console.password.'));
    else if (namesLoopback(request)) done();
    else done(new Refusal(403, 'Open the console as localhost or 127.0.0.1, or set console.password.'));
  });
}

/** Such a site could not read the answer, but it could keep the worker's connections busy. */
function isFetchedByOtherSite({ headers }: FastifyRequest): boolean {
  return headers['sec-fetch-site'] === 'cross-site' && headers['sec-fetch-dest'] !== 'document';
}

/** nginx adds no header unless it is told to, but it then speaks HTTP/1.0, as no browser does. */
function isForwarded({ headers, raw }: FastifyRequest): boolean {
  return (
    raw.httpVersion === '1.0' ||
    Object.keys(headers).some((name) => /^(x-)?forwarded|^via$|(real|client|connecting)-ip$/.test(name))
  );
}

export function isWrite({ method }: FastifyRequest): boolean {
  return method !== 'GET' && method !== 'HEAD';
}

/** Digests have one length, so the time taken tells neither the password's letters nor how many there are. */
function sameText(a: string, b: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(a), digest(b));
}

/** A site can point a name of its own at 127.0.0.1, and would then be the same origin as the page. */
function namesLoopback({ hostname }: FastifyRequest): boolean {
  return isLoopback(hostname.toLowerCase().replace(/^\[(.*)\]$/, '$1'));
}

/** `Sec-Fetch-Site` stays true behind a proxy that rewrites `Host`. A request with neither header is no browser's. */
function isFromOwnOrigin({ headers }: FastifyRequest): boolean {
  const { origin, host, 'sec-fetch-site': site } = headers;
  if (site !== undefined) return site === 'same-origin';
  return origin === undefined || (URL.canParse(origin) && new URL(origin).host === host);
}
