import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, Validations } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import { afterAll } from 'vitest';
import { bundleLambdas } from '../../lib/packaging/lambda-bundles.ts';
import { createAppStack } from '../../lib/stack/app/app-stack.ts';

export const scratch = mkdtempSync(join(tmpdir(), 'paygate-stack-'));
afterAll(() => rmSync(scratch, { recursive: true }));

export const bundles = join(scratch, 'bundles');
export const metafile = await bundleLambdas(bundles);

const { context } = JSON.parse(readFileSync('cdk.json', 'utf8'));

/** As bin/app.ts makes it. Synthesis throws on a finding of cdk-nag or on invalid CloudFormation. */
export function createApp({ flags = context } = {}) {
  const app = new App({
    context: flags,
    outdir: mkdtempSync(join(scratch, 'out-')),
    autoSynth: false,
    stackTraces: false,
  });
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
  return app;
}

export function synthesise(settings = {}) {
  const app = createApp();
  const stack = createAppStack(app, { bundles, ...settings });
  const assembly = app.synth();
  const { template, messages, terminationProtection } = assembly.getStackArtifact(stack.artifactId);
  const resources = Object.entries(template.Resources).map(([id, resource]) => ({ id, ...resource }));
  const all = (type) => resources.filter((resource) => resource.Type === `AWS::${type}`);
  const lambda = (name) =>
    all('Lambda::Function').find((each) => each.Properties.Description === `paygate-webhooks ${name}`);

  /** Every statement that allows a role something. */
  function allowed(roleId) {
    const attached = all('IAM::Policy').filter((policy) => policy.Properties.Roles.some((role) => role.Ref === roleId));
    return [...attached.map((policy) => policy.Properties), ...(template.Resources[roleId].Properties.Policies ?? [])]
      .flatMap((policy) => policy.PolicyDocument.Statement)
      .filter((statement) => statement.Effect === 'Allow');
  }

  return {
    webhooks: stack.node.findChild('Webhooks'),
    directory: assembly.directory,
    template,
    messages,
    terminationProtection,
    resources,
    all,
    lambda,
    allowed,
    roleOf: (name) => lambda(name).Properties.Role['Fn::GetAtt'][0],
    schedulesOf: (name) =>
      all('Scheduler::Schedule')
        .map((schedule) => schedule.Properties)
        .filter(({ Target }) => Target.Arn['Fn::GetAtt'][0] === lambda(name).id),
    assetOf: (name) => join(assembly.directory, `asset.${lambda(name).Properties.Code.S3Key.replace('.zip', '')}`),
  };
}
