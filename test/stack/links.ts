import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FUNCTION_NAMES } from '../../lib/stack/function-names.ts';

// Follows each thing that a function is told to use through the template: its role, its security group, its subnets.

/** A value as text, in which a reference reads `<id>` or `<id.Attribute>`. */
function textOf(value) {
  if (typeof value !== 'object') return String(value);
  if (value.Ref) return `<${value.Ref}>`;
  if (value['Fn::GetAtt']) return `<${value['Fn::GetAtt'].join('.')}>`;
  if (value['Fn::Join']) return value['Fn::Join'][1].map(textOf).join(value['Fn::Join'][0]);
  return JSON.stringify(value);
}
const idOf = (value) => /^<(\w+)/.exec(textOf(value))?.[1];
const arnOf = (reference) => `<${idOf(reference)}.Arn>`;

/** Settings that name nothing which the function itself calls. */
const PLAIN =
  /^(DATABASE_(PORT|NAME|ROLE_PREFIX)|BACK_OFFICE_ORIGINS|DOCTOR_FUNCTIONS|NODE_EXTRA_CA_CERTS|AWS_ENDPOINT_URL_\w+)$/;

/** Says, a line each, what a function of this stack would fail to load, be denied or not reach. */
export function brokenLinks(stack) {
  return FUNCTION_NAMES.flatMap((name) => brokenLinksOf(stack, name).map((fault) => `${name} ${fault}`));
}

function brokenLinksOf({ template, resources, all, lambda, allowed, roleOf, assetOf }, name) {
  const faults = [];
  const need = (holds, fault) => holds || faults.push(fault);
  const propertiesOf = (type) => all(type).map(({ Properties }) => Properties);
  const { Handler, Environment, VpcConfig } = lambda(name).Properties;
  const [group] = VpcConfig.SecurityGroupIds;

  const grantsOf = (role, action) =>
    allowed(role)
      .filter(({ Action }) => [Action].flat().includes(action))
      .flatMap(({ Resource }) => [Resource].flat().map(textOf));
  const may = (action, arn) => need(grantsOf(roleOf(name), action).includes(arn), `may not ${action} on ${arn}`);

  function reaches(to, port, from = group) {
    const has = (type, own, peerField, peer) =>
      propertiesOf(type).some(
        (rule) =>
          textOf(rule.GroupId) === textOf(own) &&
          textOf(rule[peerField]) === textOf(peer) &&
          textOf(rule.ToPort) === textOf(port),
      );
    const isOpen =
      has('EC2::SecurityGroupEgress', from, 'DestinationSecurityGroupId', to) &&
      has('EC2::SecurityGroupIngress', to, 'SourceSecurityGroupId', from);
    need(isOpen, `has no rules from ${textOf(from)} to ${textOf(to)} on port ${textOf(port)}`);
  }

  function reachesInternet() {
    const rules = template.Resources[idOf(group)].Properties.SecurityGroupEgress ?? [];
    need(
      rules.some((rule) => rule.CidrIp && rule.ToPort === 443),
      'may not leave its security group',
    );
    // A brought subnet has no resource here, and its routes are its owner's.
    for (const subnet of VpcConfig.SubnetIds.map(idOf).filter(Boolean)) {
      const table = propertiesOf('EC2::SubnetRouteTableAssociation').find((each) => idOf(each.SubnetId) === subnet);
      const isWayOut = (route) => idOf(route.RouteTableId) === idOf(table.RouteTableId) && route.NatGatewayId;
      need(propertiesOf('EC2::Route').some(isWayOut), `has no route out of ${subnet}`);
    }
  }

  function calls(service, action, arn) {
    may(action, arn);
    const endpoint = all('EC2::VPCEndpoint').find((each) =>
      textOf(each.Properties.ServiceName).endsWith(`.${service}`),
    );
    if (!endpoint) return reachesInternet();
    reaches(endpoint.Properties.SecurityGroupIds[0], 443);
    const isNamed = JSON.stringify(Environment.Variables).includes(endpoint.id);
    need(endpoint.Properties.PrivateDnsEnabled || isNamed, `is not told the address of ${service}`);
  }

  const run = resources.find(({ Type }) => Type === 'Custom::WebhooksMigration').Properties;
  const { keyArns, wrappingKeyArn } = JSON.parse(textOf(run.Deployment));

  function usesDatabase(host) {
    const [proxy] = all('RDS::DBProxy');
    const [proxyGroup] = proxy.Properties.VpcSecurityGroupIds;
    const toServer = propertiesOf('EC2::SecurityGroupEgress').find((rule) => idOf(rule.GroupId) === idOf(proxyGroup));
    if (idOf(host) !== proxy.id) {
      reaches(toServer.DestinationSecurityGroupId, Environment.Variables.DATABASE_PORT);
      // The proxy's certificate is publicly trusted. The server's is signed by RDS's own authority.
      const trusted = Environment.Variables.NODE_EXTRA_CA_CERTS;
      return need(trusted === '/var/runtime/ca-cert.pem', "does not trust the server's certificate");
    }
    reaches(proxyGroup, Environment.Variables.DATABASE_PORT);
    reaches(toServer.DestinationSecurityGroupId, toServer.ToPort, proxyGroup);
    const [login = ''] = grantsOf(roleOf(name), 'rds-db:connect');
    need(login.includes(`["${proxy.id}","DBProxyArn"]`), 'may not log in to the proxy');

    // IAM knows a server by its resource id, which is not its identifier.
    const [resourceId] = textOf(run.Database).split('/');
    need(/^(db-|cluster-|<\w+\.(DbiResourceId|DBClusterResourceId)>)/.test(resourceId), 'has no resource id');
    const onward = `:dbuser:${resourceId}/${login.split('/').at(-1)}`;
    const proxyLogins = grantsOf(idOf(proxy.Properties.RoleArn), 'rds-db:connect');
    need(
      proxyLogins.some((arn) => arn.endsWith(onward)),
      `has a proxy that may not log in as ${onward}`,
    );
  }

  const USES = {
    DATABASE_HOST: usesDatabase,
    OWNER_SECRET_ARN: (arn) => calls('secretsmanager', 'secretsmanager:GetSecretValue', textOf(arn)),
    QUEUE_URL(queue) {
      calls('sqs', 'sqs:SendMessage', arnOf(queue));
      const isRead = (mapping) =>
        idOf(mapping.EventSourceArn) === idOf(queue) && idOf(mapping.FunctionName) === lambda('sender').id;
      need(propertiesOf('Lambda::EventSourceMapping').some(isRead), 'sends to a queue that starts no sender');
    },
    EVENT_BUS_NAME: (bus) => calls('events', 'events:PutEvents', arnOf(bus)),
    IDENTITY: reachesInternet,
    CONTROL_HOSTS: reachesInternet,
  };
  for (const [setting, value] of Object.entries(Environment.Variables)) {
    if (setting in USES) USES[setting](value);
    else need(PLAIN.test(setting), `has the setting ${setting}, which this check does not know`);
  }

  // Keys come from the deployment, by way of the database.
  const keyActions = {
    sender: ['kms:Sign', 'kms:Decrypt'],
    operator: ['kms:GetPublicKey', 'kms:GenerateDataKeyPairWithoutPlaintext'],
    migrate: ['kms:GetPublicKey', 'kms:GenerateDataKeyPairWithoutPlaintext'],
  }[name];
  if (keyActions) {
    for (const arn of keyArns) calls('kms', keyActions[0], arn);
    calls('kms', keyActions[1], wrappingKeyArn);
  }
  for (const { FunctionName, EventSourceArn } of propertiesOf('Lambda::EventSourceMapping')) {
    if (idOf(FunctionName) === lambda(name).id) may('sqs:ReceiveMessage', textOf(EventSourceArn));
  }

  const [module, exported] = Handler.split('.');
  const file = join(assetOf(name), `${module}.mjs`);
  const isExported =
    existsSync(file) && new RegExp(`export\\s*{[^}]*\\b${exported}\\s*[,}]`).test(readFileSync(file, 'utf8'));
  need(isExported, `has no ${Handler} in its bundle`);
  return faults;
}
