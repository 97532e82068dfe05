import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { ConfigError } from './error.ts';

const MOST_KB = 128;

/** The text of a UTF-8 or UTF-16 file, with plain line ends. Undefined if there is no such file. */
export async function readTextFile(file: string): Promise<string | undefined> {
  let bytes: Buffer;
  try {
    bytes = await buffer(createReadStream(file, { end: MOST_KB * 1024 }));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    // A folder is no file either: Python's virtual environments are often called .env.
    if (code === 'ENOENT' || code === 'EISDIR') return undefined;
    throw new ConfigError(`${file}: cannot be read (${code}). Check the path and its permissions.`);
  }
  if (bytes.length > MOST_KB * 1024) {
    throw new ConfigError(`${file}: is over the limit of ${MOST_KB} KB. Check that it is the right file.`);
  }

  return legacyHookDecode(bytes).replace(/\r\n?/g, '\n');
}

/** Whether bytes that were not UTF-8, such as GBK, ended up in this text. In a comment they do no harm. */
export function isGarbled(text: string): boolean {
  return text.includes('\ufffd') || text.includes('\0');
}
