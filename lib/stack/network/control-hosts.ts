import { Token } from 'aws-cdk-lib';
import { checkUrl } from '../../contract/api/url-policy.ts';

/** Three companies, each with its own DNS and network, so that no one outage takes all of them away. */
export const DEFAULT_CONTROL_HOSTS = ['aws.amazon.com', 'www.google.com', 'www.cloudflare.com'];

// Names in the public DNS that lead to private addresses: internal load balancers, VPC endpoints, and the services
// that the stack reaches through such endpoints.
const PRIVATE_AWS_NAME = /^(internal-|vpce-|(sqs|kms|events|secretsmanager)\.).*\.amazonaws\.com$/;

/** The sender treats a control host as it does a merchant's, so the name must pass the same policy. */
export function isPublicHost(given: string): boolean {
  if (Token.isUnresolved(given)) return true;
  const host = given.toLowerCase();
  const verdict = checkUrl(`https://${host}`);
  return verdict.ok && verdict.host === host && !PRIVATE_AWS_NAME.test(host);
}
