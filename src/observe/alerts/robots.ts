/** What each chat robot wants to be sent, and how it says no. Nothing in a message can mention anyone. */
import { createHmac } from 'node:crypto';
import { baseNameOf, type Config, type Robot } from '../../config/config.ts';
import { propertyOf } from '../../lib/errors.ts';
import { type Answer, type Post, parseJson } from '../../lib/http.ts';
import { SECOND } from '../../lib/time/units.ts';

export type ChatKind = Exclude<Robot['kind'], 'http'>;

/** Bytes of escaped text. WeCom takes 2,048; the others take more than anybody would read. */
const MAX_BYTES: Record<ChatKind, number> = { wecom: 2000, dingtalk: 6000, feishu: 6000, slack: 6000 };

/** The same for the shards of one file, unless their variables give them different robots. */
export function audienceOf(config: Config): string {
  return JSON.stringify([baseNameOf(config), config.alerts]);
}

/** Merges as many of the texts as fit into one message, and says how many did. The first is cut if it must be. */
export function mergeTexts(kind: ChatKind, texts: string[]): { text: string; count: number } {
  const escaped = texts.map((text) => escapeFor(kind, text));
  const first = (count: number): string => escaped.slice(0, count).join('\n\n');
  let count = escaped.length;
  while (count > 1 && Buffer.byteLength(first(count)) > MAX_BYTES[kind]) count--;
  const { read } = new TextEncoder().encodeInto(first(count), new Uint8Array(MAX_BYTES[kind]));
  return { text: first(count).slice(0, read), count };
}

function escapeFor(kind: ChatKind, text: string): string {
  if (kind === 'slack') return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  // DingTalk mentions only through a field of its own. The other two have no escape, so they get a look-alike.
  return kind === 'dingtalk' ? text : text.replaceAll('<', '＜');
}

export function chatRequest(
  kind: ChatKind,
  { url, secret }: Robot,
  text: string,
  now: number,
): Pick<Post, 'url' | 'body'> {
  switch (kind) {
    case 'dingtalk': {
      const signed = new URL(url);
      if (secret) {
        signed.searchParams.set('timestamp', String(now));
        signed.searchParams.set('sign', sign(secret, `${now}\n${secret}`));
      }
      return { url: signed.href, body: JSON.stringify({ msgtype: 'text', text: { content: text } }) };
    }
    case 'wecom':
      return { url, body: JSON.stringify({ msgtype: 'text', text: { content: text } }) };
    case 'feishu': {
      const timestamp = String(Math.floor(now / SECOND));
      const signature = secret ? { timestamp, sign: sign(`${timestamp}\n${secret}`, '') } : {};
      return { url, body: JSON.stringify({ ...signature, msg_type: 'text', content: { text } }) };
    }
    case 'slack':
      return { url, body: JSON.stringify({ text, mrkdwn: false }) };
  }
}

function sign(key: string, message: string): string {
  return createHmac('sha256', key).update(message).digest('base64');
}

/** DingTalk, WeCom and Feishu report their failures under HTTP 200. */
export function accepted(kind: Robot['kind'], answer: Answer): boolean {
  return answer.status >= 200 && answer.status < 300 && (kind === 'slack' || kind === 'http' || codeIn(answer) === 0);
}

/** Whether it was the message that the robot would not have, and not the sender or the moment. */
export function refusesContent(kind: Robot['kind'], answer: Answer): boolean {
  // Feishu throttles with the status and the code of a bad body, or with a code of its own.
  if (kind === 'feishu' && (/too many request/i.test(answer.body) || codeIn(answer) === 11_232)) return false;
  const codes = { dingtalk: [430101, 430102, 430103, 430104], wecom: [40058], feishu: [9499], slack: [], http: [] }[
    kind
  ];
  return [400, 413, 422].includes(answer.status) || codes.some((code) => code === codeIn(answer));
}

function codeIn({ body }: Answer): unknown {
  const answer = parseJson(body);
  return propertyOf(answer, 'errcode') ?? propertyOf(answer, 'code') ?? propertyOf(answer, 'StatusCode');
}
