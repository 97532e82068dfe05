/** What an order's number may have been before it was pasted from a chat, a mail or a word processor. Pure. */

const LABEL = /^(?:[^\d:]*:|order\s+(?:(?:no|number|id)\b\.?)?|no\.?(?=\s*\d)|订?单编?号[是为]?|订单)\s*/i;
const PUNCTUATION_AROUND = /^[\s#"'\p{Ps}\p{Pi}]+|[\s.,;。"'\p{Pe}\p{Pf}]+$/gu;
const DASHES = /(?!-)[\p{Pd}−]+/gu;
const SEPARATORS = /(?<=[^\s-])[\s-]+(?=[^\s-])/g;

/**
 * In rounds, from the text as it is to the loosest reading, since a shop's own numbers may hold a #, a colon or a
 * space. The spellings of one round are equally likely.
 */
export function spellingsOf(text: string): string[][] {
  const narrow = text
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .replace(DASHES, '-')
    .trim();
  const unlabelled = narrow.replace(LABEL, '');
  const bare = unlabelled.replace(PUNCTUATION_AROUND, '');
  const regrouped = [bare.replace(/\s+/g, ''), bare.replace(SEPARATORS, ''), bare.replace(SEPARATORS, '-')];
  const rounds = [...new Set([text, narrow, unlabelled, bare])].map((one) => [one]);
  return [...rounds, [...new Set(regrouped)]].filter(([first]) => first !== '');
}
