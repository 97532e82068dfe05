/** The user must change something in the configuration. The command exits 2. */
export class ConfigError extends Error {
  override name = 'ConfigError';
}
