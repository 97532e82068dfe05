import { randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { freePort } from './ports.ts';
import { findProgram, type Program } from './programs.ts';
import { Scratch } from './scratch.ts';

// Not Debian's package, whose start script works only as the system's service.
const RABBITMQ: Program = {
  name: 'RabbitMQ',
  command: 'rabbitmq-server',
  packages: { micromamba: ['rabbitmq-server'], brew: ['rabbitmq'] },
};

export interface RabbitmqServer {
  readonly url: string;
  remove(): Promise<void>;
}

/** Starts a throwaway RabbitMQ. It, its Erlang distribution and its port mapper listen on free loopback ports. */
export async function startRabbitmq(): Promise<RabbitmqServer> {
  const program = await findProgram(RABBITMQ);
  const [port, distributionPort, mapperPort] = [await freePort(), await freePort(), await freePort()];
  const password = randomBytes(12).toString('hex');
  const mapper = new Scratch('epmd');
  const broker = new Scratch('rabbitmq');
  const configFile = join(broker.dir, 'rabbitmq.conf');
  const env = {
    ...program.env,
    HOME: broker.dir,
    ERL_EPMD_ADDRESS: '127.0.0.1',
    ERL_EPMD_PORT: String(mapperPort),
    ERL_AFLAGS: '-kernel inet_dist_use_interface {127,0,0,1}',
    RABBITMQ_NODENAME: 'rabbit@localhost',
    RABBITMQ_DIST_PORT: String(distributionPort),
    RABBITMQ_CONFIG_FILE: configFile,
    RABBITMQ_CONF_ENV_FILE: join(broker.dir, 'rabbitmq-env.conf'),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(broker.dir, 'enabled_plugins'),
    RABBITMQ_MNESIA_BASE: join(broker.dir, 'data'),
    RABBITMQ_LOG_BASE: broker.dir,
    RABBITMQ_LOGS: '-',
    // With this set, the start script becomes the broker. Otherwise it may move it to another process group.
    RABBITMQ_ALLOW_INPUT: 'true',
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: '-noinput',
  };

  async function remove(): Promise<void> {
    await broker.remove();
    await mapper.remove();
  }

  try {
    await writeFile(
      configFile,
      `listeners.tcp.1 = 127.0.0.1:${port}\ndefault_user = shop\ndefault_pass = ${password}\n`,
    );
    // Left to itself, Erlang starts the mapper as a daemon that outlives the broker.
    await mapper.serve({ path: 'epmd', env }, ['-d'], /epmd running/);
    await broker.serve({ path: program.path, env }, [], /Server startup complete/);
  } catch (error) {
    await remove();
    throw error;
  }
  return { url: `amqp://shop:${password}@127.0.0.1:${port}`, remove };
}
