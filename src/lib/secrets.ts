/**
 * Nothing here prints a secret on purpose, but a service may echo one in its answer, and a shop's function in its
 * error. Text from outside passes through a redactor before it is logged, stored or sent.
 */

export type Redact = (text: string) => string;

export function redactor(secrets: string[]): Redact {
  const patterns = [...new Set(secrets)]
    // Hiding `1` or `on` would garble every message and protect nothing.
    .filter((secret) => secret.length >= 4)
    .toSorted((a, b) => b.length - a.length)
    .map((secret) => {
      const escaped = secret.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
      return secret.length < 8 ? `(?<!\\w)${escaped}(?!\\w)` : escaped;
    });
  if (patterns.length === 0) return (text) => text;
  const anySecret = new RegExp(patterns.join('|'), 'g');
  return (text) => text.replace(anySecret, '[redacted]');
}
