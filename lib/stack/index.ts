export { backOfficeBehaviors } from './api/back-office-behavior.ts';
export type { FunctionName } from './function-names.ts';
export type { Metrics } from './monitoring/log-metrics.ts';
export type {
  BroughtDatabase,
  BroughtNetwork,
  CdkDatabase,
  IdentityProps,
  IntakeRuleProps,
  LimitProps,
  PaygateWebhooksProps,
} from './props.ts';
export { PaygateWebhooks } from './webhooks.ts';
