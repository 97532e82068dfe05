/** Two ways to put packages into a folder, without root and without changing the system. */
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Scratch } from './scratch.ts';

/** Where under the folder the packages land. */
export const FILES = 'files';

export async function fetchFromConda(scratch: Scratch, packages: string[]): Promise<void> {
  const downloads = join(scratch.dir, 'downloads');
  await scratch.run({ path: 'micromamba', env: { MAMBA_ROOT_PREFIX: downloads, CONDA_PKGS_DIRS: downloads } }, [
    'create',
    '--yes',
    `--prefix=${join(scratch.dir, FILES)}`,
    '--override-channels',
    '--channel=conda-forge',
    ...packages,
  ]);
  await rm(downloads, { recursive: true, force: true });
}

/** Unpacks the packages and those of their dependencies that the system lacks. No install script runs. */
export async function fetchFromApt(scratch: Scratch, packages: string[]): Promise<void> {
  const downloads = join(scratch.dir, 'downloads');
  const archives = join(downloads, 'archives');
  const lists = join(downloads, 'lists');
  const settings = join(downloads, 'apt.conf');
  await mkdir(join(archives, 'partial'), { recursive: true });
  await mkdir(join(lists, 'partial'), { recursive: true });
  // The system's hooks would refresh or clean the system's own caches.
  await writeFile(
    settings,
    `Dir::Cache "${downloads}";
     Dir::Cache::Archives "${archives}";
     Dir::State::Lists "${lists}";
     Debug::NoLocking "true";
     #clear APT::Update::Pre-Invoke;
     #clear APT::Update::Post-Invoke;
     #clear APT::Update::Post-Invoke-Success;
    `,
  );

  const apt = (...args: string[]): Promise<void> => scratch.run({ path: 'apt-get' }, ['-c', settings, ...args]);
  // One dead third-party source fails the update, yet the lists that matter may have arrived.
  await apt('update').catch((error: Error) => process.stderr.write(`\n${error.message}\n`));
  await apt('install', '--yes', '--download-only', '--reinstall', '--no-install-recommends', ...packages);
  for (const file of await readdir(archives)) {
    if (file.endsWith('.deb')) await scratch.run({ path: 'dpkg' }, ['--extract', join(archives, file), FILES]);
  }
  await rm(downloads, { recursive: true });
}
