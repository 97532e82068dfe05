/** Turns all that is wrong into one error, with one line for each problem: its place and its fix. */
import { distance } from 'fastest-levenshtein';
import type { z } from 'zod';
import { ConfigError } from './error.ts';
import { type JsonSchema, jsonSchema } from './json-schema.ts';

export type Path = PropertyKey[];
export type Problem = { path: Path; message: string; line?: number };

const MOST_SHOWN = 20;
const TYPES: Record<string, string> = {
  string: 'must be text. Put it in quotes.',
  array: 'must be a list: [a, b], or lines that start with "- ".',
  object: 'must hold keys, each as "key: value" with a space after the colon.',
  record: 'must hold keys, each as "key: value" with a space after the colon.',
};

/** `source` is the file's name, and `lineOf` finds a key in it. */
export type Place = { source: string; lineOf?: (path: Path) => number | undefined };

export function errorOf({ source, lineOf }: Place, problems: Problem[]): ConfigError {
  const sorted = problems
    .map((problem) => ({ line: lineOf?.(problem.path), ...problem }))
    .toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0));
  const lines = sorted.map(({ path, message, line }) =>
    [line ? `${source}:${line}` : source, keyOf(path), message].filter(Boolean).join(': '),
  );
  const distinct = [...new Set(lines)];
  const more = distinct.length > MOST_SHOWN ? [`and ${distinct.length - MOST_SHOWN} more problems`] : [];
  return new ConfigError([...distinct.slice(0, MOST_SHOWN), ...more].join('\n'));
}

function keyOf(path: Path): string {
  // A key that is no plain word may be a secret that slipped to the left of a colon.
  const shown = (key: string) => (/^[\p{L}\d_-]{1,32}$/u.test(key) ? key : '…');
  return path
    .map((key, index) => (typeof key === 'number' ? `[${key}]` : `${index ? '.' : ''}${shown(String(key))}`))
    .join('');
}

/** The wording for an issue to which the schema gives none. */
export function defaultMessage(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_type') return TYPES[issue.expected];
  if (issue.code === 'invalid_value') return `must be one of ${issue.values.join(', ')}.`;
  return undefined;
}

/** The issues must have been made with `reportInput`. */
export function problemsOf(issues: z.core.$ZodIssue[]): Problem[] {
  if (issues.length === 0) return [];
  const root = jsonSchema();

  const explain = (issue: z.core.$ZodIssue, parent: Path): Problem[] => {
    const path = [...parent, ...issue.path];
    if (issue.code === 'unrecognized_keys') {
      const known = schemasAt(root, path).flatMap(({ properties = {} }) => Object.keys(properties));
      return issue.keys.map((key) => ({ path: [...path, key], message: unknownKey(key, known) }));
    }
    if (issue.code !== 'custom' && (issue.input ?? null) === null) {
      const state = issue.input === null ? 'has no value' : 'is missing';
      return [{ path, message: `${state}. ${schemasAt(root, path)[0]?.description ?? 'Give it one.'}` }];
    }
    const meant = issue.code === 'invalid_union' && issue.errors.find((choice) => !choice.some(isOtherShape));
    return meant ? meant.flatMap((inner) => explain(inner, path)) : [{ path, message: issue.message }];
  };
  return issues.flatMap((issue) => explain(issue, []));
}

function isOtherShape({ code, path }: z.core.$ZodIssue): boolean {
  return path.length === 0 && (code === 'invalid_type' || code === 'invalid_value');
}

function schemasAt(schema: JsonSchema, [key, ...rest]: Path): JsonSchema[] {
  const choices = (given: JsonSchema): JsonSchema[] => [given, ...(given.anyOf ?? []).flatMap(choices)];
  if (key === undefined) return choices(schema);
  return choices(schema).flatMap(({ items, properties }) => {
    const child = typeof key === 'number' ? items : properties?.[String(key)];
    return child ? schemasAt(child as JsonSchema, rest) : [];
  });
}

function unknownKey(key: string, known: string[]): string {
  const gap = (other: string) => distance(key.toLowerCase().replace(/[-_]/g, ''), other.toLowerCase());
  const [nearest] = known.toSorted((a, b) => gap(a) - gap(b));
  if (nearest && gap(nearest) <= (nearest.length > 3 ? 2 : 1)) return `unknown key. Did you mean ${nearest}?`;
  return `unknown key. Check its indentation; the keys here are ${known.join(', ')}.`;
}
