import type { Fault, Link } from '../../contract/operator/doctor.ts';

type Advice = [cause: string, mend: string];
/** `other` also serves each fault that has no entry. */
type AdviceByFault = Partial<Record<Fault, Advice>> & { other: Advice };

function ofService(service: string, action: string, resource: string): AdviceByFault {
  return {
    unreachable: [
      `The function has no route to ${service}.`,
      `Check the VPC endpoint for ${service} and its security group. In your own VPC, try another network.awsServices.`,
    ],
    denied: [
      `A policy refuses ${action}.`,
      `Check the function's role, the policies of ${resource} and of the VPC endpoint, and your organisation's.`,
    ],
    busy: [
      `${service} is throttling the account.`,
      'Run doctor again. If it lasts, raise the quota in Service Quotas.',
    ],
    missing: [`${service} does not know ${resource}.`, 'Detect drift on the stack, and put back what was deleted.'],
    other: [
      `${service} failed the call.`,
      'Run doctor again, and check AWS Health. In your own VPC, try another network.awsServices.',
    ],
  };
}

function ofKey(action: string, replace: string): AdviceByFault {
  return {
    ...ofService('KMS', action, 'the key'),
    denied: [
      `A policy refuses ${action}.`,
      "Check that the key belongs to this stack or is in its keys setting, and that the key's policy admits the function's role.",
    ],
    disabled: ['The KMS key is disabled or pending deletion.', 'Cancel its deletion, and enable it.'],
    missing: ['No key is active, or KMS no longer has it.', replace],
    mismatch: ['The database and KMS disagree about the key, which may be tampering.', replace],
  };
}

function ofProvider(setting: string): AdviceByFault {
  return {
    missing: ['The stack was deployed without an identity provider.', 'Set identity and origins, and deploy.'],
    mismatch: [
      'The URL does not answer 200 with public keys. Redirects are not followed.',
      `Set ${setting} to the jwks_uri in the provider's /.well-known/openid-configuration, and deploy.`,
    ],
    other: [
      'The provider is down or slow, or the function has no route to it.',
      `Check ${setting}, which needs port 443 and a public certificate, the NAT gateway, and the provider's allow-list.`,
    ],
  };
}

const PROXY = '<the proxy>';
const ROTATE = 'Add a key to the keys setting, deploy, and run keys activate.';

const ADVICE: Partial<Record<Link, AdviceByFault>> = {
  function: {
    denied: ['Your AWS identity may not run doctor.', 'Use a role that has grantInspect or grantOperate.'],
    missing: [
      'The function or its doctor alias does not exist.',
      'Check --function and your Region, and that this version is deployed.',
    ],
    busy: [
      'Lambda is throttling the function.',
      "Remove a reserved concurrency of 0, or raise the account's concurrency quota.",
    ],
    disabled: [
      'The function is being updated, or is waking after weeks of rest.',
      'Run doctor again in a few minutes.',
    ],
    unreachable: ['Lambda did not answer this computer.', 'Check your own network, and run doctor again.'],
    other: [
      'The function cannot be called, cannot start, or ran out of time.',
      "Check your AWS credentials and Region, and read the function's log. Undo any change by hand to its settings.",
    ],
  },
  database: {
    denied: [
      'The log-in was refused.',
      "Check that the server has IAM authentication on, that the role exists and may log in, and rds-db:connect for the function's and the proxy's roles. In your own database, check database.resourceId.",
    ],
    missing: ['The server has no database of that name.', 'Correct database.name, and deploy.'],
    busy: [
      'The server is out of connections, memory or storage.',
      "See the proxy's connections and the database's alarms on the dashboard.",
    ],
    disabled: [
      'The server is a standby, or was made read-only.',
      'Wait for a failover to end. Otherwise check default_transaction_read_only and the free storage.',
    ],
    mismatch: [
      'A deploy is under way or stopped half-way, or the schema was changed by hand.',
      'Finish the deploy, or follow "Repairing the schema" in docs/upgrading.md.',
    ],
    other: [
      'The proxy or the server cannot be reached.',
      `Run aws rds describe-db-proxy-targets --db-proxy-name ${PROXY}, which says why a target is unavailable, and check the security groups. A new proxy needs some minutes.`,
    ],
  },
  'session keys': ofProvider('identity.jwksUrl'),
  'step-up keys': ofProvider('identity.stepUp.jwksUrl'),
  queue: ofService('SQS', 'sqs:SendMessage', 'the queue'),
  'event bus': ofService('EventBridge', 'events:PutEvents or events:DescribeEventBus', 'the bus'),
  'signing key': ofKey('kms:Sign', ROTATE),
  'wrapped key': ofKey('kms:Decrypt', 'Run keys add --wrapped, and activate the new key if it is listed as next.'),
  kms: ofKey('kms:GetPublicKey', ROTATE),
  'way out': {
    denied: [
      'A control host resolves to a private address.',
      "Set controlHost to public hosts, or mend the VPC's DNS.",
    ],
    mismatch: ['A firewall intercepts TLS.', "Exempt the sender's subnets from inspection."],
    other: [
      'The sender reaches none of the control hosts, so it probably has no route to the internet.',
      "Check the NAT gateways, the subnets' routes, the VPC's resolver, and that any firewall allows the hosts in controlHost.",
    ],
  },
  schedule: {
    other: [
      'The schedule has not fired yet or is disabled, or the scheduler cannot work.',
      "After a deploy, wait two minutes. Then mend the scheduler's links, and enable the one-minute schedule in EventBridge Scheduler.",
    ],
  },
  'queue trigger': {
    other: [
      'Lambda does not hand the queue to the sender, or the sender cannot work.',
      "Mend the sender's links, and enable its event source mapping.",
    ],
  },
  calls: {
    other: [
      "Something in the database refuses or delays the service's work, such as a trigger, a constraint or a lock.",
      "PostgreSQL's log has the whole error. Remove its cause: delivery resumes by itself, and this line clears a minute later.",
    ],
  },
  deliveries: {
    other: [
      "Work that is due has not moved for 45 seconds, and not because of the merchant's server.",
      'Mend any other broken link first. Then follow "delivery_backlog" in docs/runbook.md.',
    ],
  },
};

export function adviceFor(link: Link, fault: Fault, proxyName = PROXY): { cause: string; mend: string } {
  // A stack of a later version may report a link that this command does not know.
  const [cause, mend] = ADVICE[link]?.[fault] ??
    ADVICE[link]?.other ?? ['This command is older than the stack.', "Run the stack's own version of it."];
  return { cause, mend: mend.replace(PROXY, proxyName) };
}
