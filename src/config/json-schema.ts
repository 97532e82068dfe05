import { z } from 'zod';
import { configSchema } from './schema.ts';

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** The configuration as a file holds it: with variables, and without functions. */
export function jsonSchema(): JsonSchema {
  const schema = z.toJSONSchema(configSchema('.'), {
    target: 'draft-7',
    io: 'input',
    unrepresentable: 'any',
    override: ({ zodSchema, jsonSchema: node }) => {
      if (zodSchema instanceof z.ZodCustom) node.not = {};
    },
  });
  return { title: 'order-timeout', ...allowVariables(schema) };
}

function allowVariables(schema: JsonSchema): JsonSchema {
  const { description, default: fallback, ...value } = schema;
  if (schema.enum || schema.pattern || 'const' in schema || schema.type === 'integer' || schema.type === 'boolean') {
    return { description, default: fallback, anyOf: [value, { type: 'string', pattern: '\\$\\{.+\\}' }] };
  }
  const { properties, items, anyOf, additionalProperties: others } = schema;
  const inner = (child: unknown) => allowVariables(child as JsonSchema);
  return {
    ...schema,
    ...(properties && { properties: Object.fromEntries(Object.entries(properties).map(([k, v]) => [k, inner(v)])) }),
    ...(items && { items: inner(items) }),
    ...(anyOf && { anyOf: anyOf.map(inner) }),
    ...(others && { additionalProperties: inner(others) }),
  };
}
