/** Writes the JSON Schema that editors use to complete and check order-timeout.yaml. */
import { mkdir, writeFile } from 'node:fs/promises';
import { jsonSchema } from '../src/config/json-schema.ts';

const dist = new URL('../dist/', import.meta.url);
await mkdir(dist, { recursive: true });
await writeFile(new URL('order-timeout.schema.json', dist), `${JSON.stringify(jsonSchema(), null, 2)}\n`);
