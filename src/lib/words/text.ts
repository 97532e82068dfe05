/**
 * What the worker has to say is data: a code with its parameters, worded when it is read and in the reader's language.
 * What a server or a service has said is a quotation: a plain string, which no language changes.
 *
 * To add a wording, put it into a topic's file in `en/`, and into the file of the same name in `zh/`. Until both have
 * it, that is a type error. A wording without parameters is a plain value.
 *
 *   en/failures.ts   'too many rows': ({ limit }: { limit: number }) => `The order has over ${limit} rows.`,
 *   zh/failures.ts   'too many rows': ({ limit }) => `订单的数据超过了 ${limit} 行。`,
 *
 *   const text: Text = { code: 'too many rows', limit: 1000, quote: answer };
 *   say(text, words);
 *   sayStored(stored(text), words);   // by way of a column
 *
 * What is stored or passed on is one of the catalogue's `messages`. Tables hold their codes and parameters, so both
 * keep their names. A label that is only shown needs no code, and is read straight from `words`.
 */
import { parseJson } from '../http.ts';
import { NOTES, type Note } from './en/notes.ts';
import type { Account, Wording } from './en/problems.ts';
import { ENGLISH, type Words } from './english.ts';

type ParametersOf<Wording> = Wording extends (parameters: infer Given) => unknown ? Given : unknown;
/** One of a catalogue's keys in the field `Tag`, with the parameters of its wording. */
type Entry<Tag extends string, Catalogue> = {
  [Key in keyof Catalogue]: Record<Tag, Key> & ParametersOf<Catalogue[Key]>;
}[keyof Catalogue];

/** `quote` follows the sentence. */
export type Message = Entry<'code', Words['messages']> & { quote?: Text };
export type Text = Message | string;
/** A problem. `quote` follows its detail. */
export type Trouble = Entry<'kind', Words['problems']> & { quote?: Text };

export function say(text: Text, words: Words = ENGLISH): string {
  if (typeof text === 'string') return text;
  // A newer worker may have stored a code that this one does not know.
  return quoting(fill<string>(words.messages[text.code] ?? text.code, text), text.quote, words);
}

export function sayAll(texts: Text[], words: Words = ENGLISH): string {
  return texts.map((text) => say(text, words)).join(words.space);
}

export function sayStepList(steps: string[], words: Words = ENGLISH): string {
  return say({ code: 'some steps', steps: [...new Set(steps)] }, words);
}

export function tell(trouble: Trouble, words: Words = ENGLISH): Account {
  const account = fill<Account>(words.problems[trouble.kind], trouble);
  return { ...account, detail: quoting(account.detail, trouble.quote, words) };
}

function fill<Result>(wording: Wording<Result>, parameters: Message | Trouble): Result {
  return typeof wording === 'function' ? (wording as (given: unknown) => Result)(parameters) : wording;
}

function quoting(sentence: string, quote: Text | undefined, words: Words): string {
  return quote ? sentence + words.space + say(quote, words) : sentence;
}

/** Marks JSON in a text column, as in RFC 7464. All else there is a quotation, or a sentence of release 0.1 or 0.2. */
const MARK = '\u001e';

/** For a column. `clean` gets each string by itself, so that it can redact and cut without breaking the JSON. */
export function stored(text: Text, clean = (part: string): string => part): string {
  if (typeof text === 'string' && textOf(text) === text) return clean(text);
  return (
    MARK +
    JSON.stringify(text, (key, value: unknown) => (typeof value === 'string' && key !== 'code' ? clean(value) : value))
  );
}

/** What `stored` has put into a column. */
export function textOf(column: string): Text {
  if (Object.hasOwn(NOTES, column)) return { code: column as Note };
  return (column.startsWith(MARK) && (parseJson(column.slice(1)) as Text | undefined)) || column;
}

export function sayStored(column: string, words?: Words): string;
export function sayStored(column: string | null, words?: Words): string | null;
export function sayStored(column: string | null, words?: Words): string | null {
  return column && say(textOf(column), words);
}
