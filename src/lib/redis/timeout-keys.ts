/** The bytes of `order:timeout:<id>`, as the shop's framework writes them. */
import { isUtf8 } from 'node:buffer';

export type KeyFormat = 'plain' | 'json' | 'jdk';

/** Java serialisation: magic, version and the tag of a string. Its length follows, in two bytes. */
const JDK_STRING = Buffer.from([0xac, 0xed, 0x00, 0x05, 0x74]);
const JDK_HEADER_LENGTH = JDK_STRING.length + 2;

export function encodeKey(format: KeyFormat, name: string): string | Buffer {
  switch (format) {
    case 'plain':
      return name;
    case 'json':
      return JSON.stringify(name);
    case 'jdk': {
      const text = Buffer.from(name);
      return Buffer.concat([JDK_STRING, Buffer.from([text.length >> 8, text.length & 0xff]), text]);
    }
  }
}

/** The name in a key, or `undefined` if this format would not have written these bytes. */
export function decodeKey(format: KeyFormat, key: Buffer): string | undefined {
  if (format === 'plain') return isUtf8(key) ? key.toString() : undefined;
  const name = format === 'jdk' ? key.subarray(JDK_HEADER_LENGTH).toString() : parseJsonString(key.toString());
  return key.equals(Buffer.from(encodeKey(format, name))) ? name : undefined;
}

function parseJsonString(text: string): string {
  try {
    return text.startsWith('"') ? String(JSON.parse(text)) : '';
  } catch {
    return '';
  }
}

export type KeyNaming = { timeoutKeyPrefix: string; timeoutKeyFormat: KeyFormat };

export function timeoutKey(naming: KeyNaming, id: string): string | Buffer {
  return encodeKey(naming.timeoutKeyFormat, naming.timeoutKeyPrefix + id);
}

/** What follows the prefix, or `undefined` for somebody else's key. */
export function idInKey({ timeoutKeyFormat, timeoutKeyPrefix }: KeyNaming, key: Buffer): string | undefined {
  const name = decodeKey(timeoutKeyFormat, key);
  return name?.startsWith(timeoutKeyPrefix) ? name.slice(timeoutKeyPrefix.length) : undefined;
}
