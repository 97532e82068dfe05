/** Copies the page's stylesheet, script and icon into the build, since the compiler leaves them behind. */
import { cp } from 'node:fs/promises';

await cp(
  new URL('../src/app/console/assets', import.meta.url),
  new URL('../dist/src/app/console/assets', import.meta.url),
  {
    recursive: true,
    filter: (path) => !/\.(ts|json)$/.test(path),
  },
);
