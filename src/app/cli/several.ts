/** Commands that cover every chosen mapping. With one mapping, its name is left out. */

import { Semaphore } from 'async-mutex';
import { type Config, serverOf } from '../../config/config.ts';
import { ServerTooOld } from '../../db/first-contact.ts';
import { messageOf, propertyOf } from '../../lib/errors.ts';
import { redactor } from '../../lib/secrets.ts';
import { counted } from '../../lib/wording.ts';
import { UsageError } from '../../ops/context.ts';
import { answering, claimTo } from '../../ops/look-up.ts';
import { joined, type Lines, plain, styled } from './output.ts';
import { type Session, withTables } from './session.ts';

type Each<Result> = { name: string } & ({ result: Result } | { error: string });

const AT_ONCE_A_SERVER = 4;

/** A mapping that fails is named, and makes the exit code 1. Unless some are `chosen`, it covers all of the session's. */
export async function reportEach<Result extends object>(
  session: Session,
  run: (config: Config) => Promise<Result>,
  lines: (result: Result, several: boolean, config: Config) => Lines,
  chosen?: Config[],
): Promise<void> {
  const configs = chosen ?? (await session.configs());
  const [first] = configs;
  if (first && configs.length === 1) return session.report(await run(first), (result) => lines(result, false, first));
  const all = await runEach(configs, run);
  if (all.some((one) => 'error' in one)) process.exitCode = 1;
  const mappings = all.map((one) => ('error' in one ? one : { name: one.name, ...one.result }));
  session.report({ mappings }, () =>
    all.map((one, index) => {
      const text = 'error' in one ? styled('red', plain(one.error)) : joined(lines(one.result, true, configs[index]!));
      return (
        styled('bold', `${one.name}:`) + (text.includes('\n') ? `\n${text.replace(/^(?=.)/gm, '  ')}` : ` ${text}`)
      );
    }),
  );
}

/** The mappings that have this order, and those that cannot be asked. With none, the first, which will say so. */
export async function mappingsWith(session: Session, order: string): Promise<(Config & { unasked?: string })[]> {
  const configs = await session.configs();
  if (configs.length === 1) return configs;
  const answers = await runEach(configs, (config) => withTables(config, (context) => claimTo(context, order)));
  const claims = answers.map((one, index) => ({
    config: { ...configs[index]!, ...('error' in one && { unasked: one.error }) },
    claim: 'result' in one ? one.result : undefined,
  }));
  const found = answering(claims).map(({ config }) => config);
  return found.length > 0 ? found : configs.slice(0, 1);
}

/** For a command that acts, which must be sure of its order. */
export async function mappingWith(session: Session, order: string): Promise<Config> {
  const all = await mappingsWith(session, order);
  const [have, unasked] = [all.filter((one) => !one.unasked), all.filter((one) => one.unasked)];
  if (have[0] && all.length === 1) return have[0];
  const where = have[0] ? `${order} is in ${have.map(({ name }) => name).join(' and ')}. ` : '';
  const blind = unasked[0] ? `${counted(unasked.length, 'mapping')} could not be asked: ${unasked[0].unasked}\n` : '';
  throw new UsageError(`${where}${blind}Choose one with --name.`);
}

function runEach<Result>(configs: Config[], run: (config: Config) => Promise<Result>): Promise<Each<Result>[]> {
  const servers = new Map<string, { turns: Semaphore; away?: unknown }>(
    configs.map((config) => [serverOf(config), { turns: new Semaphore(AT_ONCE_A_SERVER) }]),
  );
  async function runOne(config: Config): Promise<Each<Result>> {
    const server = servers.get(serverOf(config))!;
    try {
      return {
        name: config.name,
        result: await server.turns.runExclusive(() => (server.away ? Promise.reject(server.away) : run(config))),
      };
    } catch (error) {
      if (error instanceof ServerTooOld && servers.size === 1) throw error;
      // Each of a silent server's shards would wait for it again.
      if (propertyOf(propertyOf(error, 'cause'), 'code') === 'ETIMEDOUT') server.away = error;
      return { name: config.name, error: redactor(config.secrets)(messageOf(error)) };
    }
  }
  return Promise.all(configs.map(runOne));
}
