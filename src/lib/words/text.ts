/**
 * What the worker has to say is data: a code with its parameters, worded when it is read and in the reader's language.
 * What a server or a service has said is a quotation: a plain string, which no language changes.
 *
 * To add a wording, put it into a topic's file in `en/`, and into the file of the same name in `zh/`. Until both have
 * it, that is a type error. A new topic is one more line in `english.ts` and in `chinese.ts`.
 *
 *   en/failures.ts   'too many rows': ({ limit }: { limit: number }) => `The order has over ${limit} rows.`,
 *   zh/failures.ts   'too many rows': ({ limit }) => `订单的数据超过了 ${limit} 行。`,
 *
 *   const text: Text = { code: 'too many rows', limit: 1000, quote: answer };
 *   say(text, words);
 *
 * What is stored or passed on is one of the catalogue's `messages`. Tables hold their codes and parameters, so both
 * keep their names. A label that is only shown needs no code, and is read straight from `words`.
 */
import { ENGLISH, type Words } from './english.ts';

type Messages = Words['messages'];
type ParametersOf<Wording> = Wording extends (parameters: infer Given) => string ? Given : never;
type Coded = { [Code in keyof Messages]: { code: Code } & ParametersOf<Messages[Code]> }[keyof Messages];

/** `quote` follows the sentence. */
export type Message = Coded & { quote?: Text };
export type Text = Message | string;

export function say(text: Text, words: Words = ENGLISH): string {
  if (typeof text === 'string') return text;
  const wording = words.messages[text.code] as ((parameters: Message) => string) | undefined;
  // A newer worker may have stored a code that this one does not know.
  const sentence = wording ? wording(text) : text.code;
  return text.quote ? `${sentence} ${say(text.quote, words)}` : sentence;
}
