import { runGroup } from '../../src/cancel/group.ts';
import { withGuards } from '../../src/cancel/guards.ts';
import { migrate, pendingMigrations } from '../../src/db/journal/migrate.ts';
import { createCommon, createRuntime } from '../../src/observe/runtime.ts';
import type { Loose, startSandbox } from './sandbox.ts';

type Sandbox = Pick<Awaited<ReturnType<typeof startSandbox>>, 'context' | 'migrated'>;

/** The cancellation itself, with no worker, timer or queue around it. */
export async function openCore(sandbox: Sandbox, overrides: Loose = {}) {
  const shop = await sandbox.context(overrides);
  await sandbox.migrated();
  if ((await pendingMigrations(shop.journal.db)).length > 0) await migrate(shop.config.database);
  const base = { ...shop, ...(await createRuntime(shop, await createCommon([shop.config]))) };
  const context = withGuards(base);
  return {
    ...context,
    /** Runs one group, and gives the kind of each order's outcome. */
    async cancel(ids: (string | number)[]) {
      const group = ids.map((id) => ({ id: String(id), trigger: 'check' as const }));
      const { outcomes } = await runGroup(context, group);
      return group.map(({ id }) => outcomes.get(id)?.kind);
    },
  };
}
