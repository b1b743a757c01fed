import { fileURLToPath } from 'node:url';
import { defineConfig, type TestProjectInlineConfiguration } from 'vitest/config';

const POSTGRES = { globalSetup: 'test/support/global-setup.ts' };

/** A project's files are named after it, such as `page.integration.ts`. */
function project(name: string, options: TestProjectInlineConfiguration['test']): TestProjectInlineConfiguration {
  return { extends: true, test: { name, include: [`test/**/*.${name}.ts`], ...options } };
}

export default defineConfig({
  // The examples in docs/ import the clients as their users do.
  resolve: { alias: { 'paygate-webhooks': fileURLToPath(new URL('lib/client', import.meta.url)) } },
  test: {
    // Most tests wait on PostgreSQL or a timer, so there are more workers than a small machine has cores.
    maxWorkers: 4,
    testTimeout: 30_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 15_000, interval: 25 } },
    env: { AWS_EC2_METADATA_DISABLED: 'true', AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true' },
    projects: [
      project('test', { ...POSTGRES, isolate: false, setupFiles: 'test/support/fresh-modules.ts' }),
      // A browser and a local stack keep a core busy between them.
      project('integration', { ...POSTGRES, testTimeout: 60_000, maxWorkers: 2, sequence: { groupOrder: 1 } }),
      // These tests count what real servers refuse, which depends on timing, so nothing else runs beside them.
      project('alone', { sequence: { groupOrder: 2 } }),
      project('simulation', { ...POSTGRES, testTimeout: 120_000, maxWorkers: 2 }),
      project('synth', { testTimeout: 120_000 }),
      project('emulator', { testTimeout: 60_000 }),
      project('namespace', POSTGRES),
      project('package', { testTimeout: 300_000, hookTimeout: 300_000 }),
    ],
  },
});
