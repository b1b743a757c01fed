import { Aws, CfnRule, Fn, Stack, Token } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { InvalidSettings } from '../faults.ts';
import type { Settings } from '../settings.ts';

/**
 * Refuses a certificate, key, web ACL, secret, rule or zone of another Region. A stack without `env` learns its Region only
 * when it is deployed, so it gets a rule that CloudFormation checks before it creates anything.
 */
export function requireOneRegion(scope: Construct, settings: Settings): void {
  const placed = regionsOf(settings);
  const [first] = placed;
  if (!first) return;

  const stackRegion = Stack.of(scope).region;
  const isKnown = !Token.isUnresolved(stackRegion);
  const expected = isKnown ? { name: 'the stack', region: stackRegion } : first;
  const faults = placed
    .filter(({ region }) => region !== expected.region)
    .map(({ name, region }) => ({
      path: name.split('.'),
      message: `is in ${region}, but ${expected.name} is in ${expected.region}. They must be in one Region`,
    }));
  if (faults.length > 0) throw new InvalidSettings(faults);

  if (isKnown) return;
  const names = placed.map(({ name }) => name).join(', ');
  new CfnRule(scope, 'SameRegion').addAssertion(
    Fn.conditionEquals(Aws.REGION, first.region),
    `These settings are in ${first.region}, and must be in the Region of the stack: ${names}`,
  );
}

function regionsOf(settings: Settings): { name: string; region: string }[] {
  const { availabilityZones = [], keys = [], database, waf, domain, intakeSenders = [] } = settings;
  const values = {
    ...Object.fromEntries(availabilityZones.map((zone, index) => [`availabilityZones.${index}`, zone])),
    ...Object.fromEntries(keys.map((key, index) => [`keys.${index}`, key.startsWith('arn:') && key])),
    // A topic can deliver to another Region, and a role has none.
    ...Object.fromEntries(
      intakeSenders.map((arn, index) => [`intakeSenders.${index}`, arn.includes(':events:') && arn]),
    ),
    'database.secretArn': database?.secretArn,
    'database.secretKeyArn': database?.secretKeyArn,
    waf,
    'domain.certificateArn': domain?.certificateArn,
  };
  return Object.entries(values).flatMap(([name, value]) => {
    if (typeof value !== 'string' || Token.isUnresolved(value)) return [];
    // A zone's name is its Region's and one letter.
    return { name, region: value.split(':')[3] ?? value.slice(0, -1) };
  });
}
