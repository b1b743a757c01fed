import { CfnWebACL } from 'aws-cdk-lib/aws-wafv2';
import type { Construct } from 'constructs';
import { API_ROUTES } from '../../contract/api/routes.ts';

// AWS's common rule set is left out, because it refuses bodies over 8 KB and many valid endpoint URLs.
const RULE_SETS = ['AWSManagedRulesAmazonIpReputationList', 'AWSManagedRulesKnownBadInputsRuleSet'];

/**
 * The rules skip publishing, which IAM guards. A rule that matched one payment's data would block its batch for ever.
 */
export function createWebAcl(scope: Construct): CfnWebACL {
  const isPublishing: CfnWebACL.StatementProperty = {
    byteMatchStatement: {
      fieldToMatch: { uriPath: {} },
      positionalConstraint: 'ENDS_WITH',
      searchString: API_ROUTES.publishEvents.path,
      textTransformations: [{ priority: 0, type: 'NONE' }],
    },
  };
  return new CfnWebACL(scope, 'WebAcl', {
    scope: 'REGIONAL',
    defaultAction: { allow: {} },
    visibilityConfig: visibility('PaygateWebhooks'),
    rules: RULE_SETS.map((name, priority) => ({
      name,
      priority,
      overrideAction: { none: {} },
      statement: {
        managedRuleGroupStatement: {
          vendorName: 'AWS',
          name,
          scopeDownStatement: { notStatement: { statement: isPublishing } },
        },
      },
      visibilityConfig: visibility(name),
    })),
  });
}

/** Sampling is off, because a sampled request would show its session cookie in the console. */
function visibility(metricName: string): CfnWebACL.VisibilityConfigProperty {
  return { metricName, cloudWatchMetricsEnabled: true, sampledRequestsEnabled: false };
}
