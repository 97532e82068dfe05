import type { Config } from '../../config/config.ts';
import { messageOf } from '../../lib/errors.ts';
import { HttpClient } from '../../lib/http.ts';
import { nameRobot, sendTest } from '../../observe/alerts/sender.ts';
import { failed, ok, type Result, warning } from '../checks/check.ts';

export async function checkRobots(config: Config): Promise<Result[]> {
  if (config.alerts.length === 0)
    return [warning('No robot is on, so alerts only reach the log.', 'Add one under `alerts`.')];
  const http = new HttpClient();
  const trials = config.alerts.map((robot, index) =>
    sendTest(http, config, robot).then(
      () => ok(`${nameRobot(config, index)} took a test alert. See that it has arrived.`),
      (error: unknown) =>
        failed(
          `${nameRobot(config, index)} took no alert: ${messageOf(error)}`,
          "Check its URL and secret, and the robot's own keywords and allowed addresses.",
        ),
    ),
  );
  return Promise.all(trials).finally(() => http.close());
}
