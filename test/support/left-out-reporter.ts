import type { Reporter, TestModule, Vitest } from 'vitest/node';

/** Names the cases that a run on MariaDB leaves out. The default reporter only counts them. */
export class LeftOutReporter implements Reporter {
  #vitest!: Vitest;

  onInit(vitest: Vitest): void {
    this.#vitest = vitest;
  }

  onTestRunEnd(modules: readonly TestModule[]): void {
    const onMariadb = this.#vitest.projects.some((project) => project.getProvidedContext().flavor === 'mariadb');
    // A name filter skips every other case too.
    if (!onMariadb || this.#vitest.config.testNamePattern) return;
    const names = modules
      .flatMap((module) => [...module.children.allTests('skipped')])
      .filter((test) => test.options.mode === 'skip')
      .map((test) => `  ${test.module.relativeModuleId} > ${test.fullName}`);
    if (names.length > 0) this.#vitest.logger.log(`Left out of this run on MariaDB:\n${names.join('\n')}\n`);
  }
}
