/** Templates that the compiler checks. Whatever is put into one is escaped, unless it is itself a template. */

export class Html {
  constructor(readonly markup: string) {}
}

/** `false`, `null` and `undefined` show as nothing. */
export type Content = Html | string | number | false | null | undefined | Content[];

/** Attribute values must be in quotes. */
export function html(literals: TemplateStringsArray, ...values: Content[]): Html {
  return new Html(literals.map((literal, index) => literal + markupOf(values[index])).join(''));
}

function markupOf(content: Content): string {
  if (content instanceof Html) return content.markup;
  if (Array.isArray(content)) return content.map(markupOf).join('');
  if (content === false || content === null || content === undefined) return '';
  return String(content).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
