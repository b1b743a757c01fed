import { Stack } from 'aws-cdk-lib';
import * as gateway from 'aws-cdk-lib/aws-apigateway';
import { Certificate } from 'aws-cdk-lib/aws-certificatemanager';
import { Port } from 'aws-cdk-lib/aws-ec2';
import { LogGroup } from 'aws-cdk-lib/aws-logs';
import { CfnWebACLAssociation } from 'aws-cdk-lib/aws-wafv2';
import { Construct } from 'constructs';
import { API_ROUTES } from '../../contract/api/routes.ts';
import { acknowledge } from '../acknowledge.ts';
import type { Functions } from '../functions.ts';
import type { PaygateWebhooksProps } from '../props.ts';
import type { Size } from '../sizes.ts';
import { createWebAcl } from './firewall.ts';
import { addGatewayProblems } from './gateway-problems.ts';

const ACCESS_LOG = {
  request_id: '$context.requestId',
  time: '$context.requestTime',
  ip: '$context.identity.sourceIp',
  caller: '$context.identity.userArn',
  method: '$context.httpMethod',
  route: '$context.resourcePath',
  status: '$context.status',
  duration_ms: '$context.responseLatency',
  gateway_error: '$context.error.responseType',
};

interface ApiProps {
  settings: PaygateWebhooksProps;
  functions: Functions;
  size: Size;
}

/** The Regional REST API, with each route of the contract. */
export class Api extends Construct {
  readonly restApi: gateway.RestApi;

  constructor(scope: Construct, id: string, props: ApiProps) {
    super(scope, id);
    const { settings, functions } = props;
    this.restApi = this.#createRestApi(props);
    addGatewayProblems(this.restApi);
    this.#addRoutes(functions);
    this.#addFirewall(settings.waf);

    const stack = Stack.of(this);
    for (const backOffice of [functions['read-api'], functions['write-api']]) {
      backOffice.addEnvironment('IDENTITY', stack.toJsonString(settings.identity));
      backOffice.connections.allowToAnyIpv4(Port.HTTPS, 'The keys of the identity provider');
    }
    functions['write-api'].addEnvironment('BACK_OFFICE_ORIGINS', stack.toJsonString(settings.origins));
  }

  #createRestApi({ settings, size }: ApiProps): gateway.RestApi {
    const { domain, requestsPerSecond, setApiGatewayLogRole } = settings;
    const { path, method } = API_ROUTES.publishEvents;
    const accessLog = new LogGroup(this, 'AccessLog', {
      retention: size.logRetention,
      removalPolicy: size.removalPolicy,
    });
    // A stage with an access log is refused in a Region that has no logging role, and setting one would replace that of
    // every other API there. So the log is written only when the deployment has said which it is to be.
    const hasAccessLog = setApiGatewayLogRole !== undefined;
    const api = new gateway.RestApi(this, 'RestApi', {
      restApiName: `${Stack.of(this).stackName}-webhooks`,
      endpointTypes: [gateway.EndpointType.REGIONAL],
      // Digests and events need the body's very bytes, which the gateway would otherwise decode as text.
      binaryMediaTypes: ['*/*'],
      // The role serves every API of the Region, so CDK keeps it when the stack goes.
      cloudWatchRole: setApiGatewayLogRole === true,
      deployOptions: {
        stageName: 'live',
        ...(hasAccessLog && {
          accessLogDestination: new gateway.LogGroupLogDestination(accessLog),
          accessLogFormat: gateway.AccessLogFormat.custom(JSON.stringify(ACCESS_LOG)),
        }),
        ...throttling(requestsPerSecond?.backOffice ?? 100),
        methodOptions: { [`${path}/${method}`]: throttling(requestsPerSecond?.publish ?? 500) },
      },
      domainName: domain && {
        domainName: domain.name,
        certificate: Certificate.fromCertificateArn(this, 'Certificate', domain.certificateArn),
        securityPolicy: gateway.SecurityPolicy.TLS_1_2,
      },
    });
    // CDK would add an output to the user's stack.
    api.node.tryRemoveChild('Endpoint');
    acknowledge(api, {
      APIG2: 'The handlers validate, in the order that the contract sets and with errors that name the cause.',
      APIG6: 'The handlers record every request. Execution logs can hold headers.',
      COG4: 'Any OpenID Connect provider may issue sessions, not only Cognito.',
      IAM4: 'API Gateway writes its logs through the managed policy made for that.',
    });
    if (!hasAccessLog) acknowledge(api, { APIG1: 'It needs a role for the whole Region: see `setApiGatewayLogRole`.' });
    return api;
  }

  #addRoutes(functions: Functions): void {
    for (const { method, path, lambda, access } of Object.values(API_ROUTES)) {
      const added = this.restApi.root
        .resourceForPath(path)
        .addMethod(method, new gateway.LambdaIntegration(functions[lambda], { allowTestInvoke: false }), {
          authorizationType: access === 'iam' ? gateway.AuthorizationType.IAM : gateway.AuthorizationType.NONE,
        });
      if (access === 'public') acknowledge(added, { APIG4: 'The keyset is public.' });
      if (access === 'session') {
        acknowledge(added, { APIG4: "The handler checks the session: an authorizer's cache would outlive a token." });
      }
    }
  }

  #addFirewall(waf: PaygateWebhooksProps['waf']): void {
    const stage = this.restApi.deploymentStage;
    if (!waf) {
      acknowledge(stage, { APIG3: 'The `waf` setting adds one; a back-office often has its own on CloudFront.' });
      return;
    }
    new CfnWebACLAssociation(this, 'Firewall', {
      resourceArn: stage.stageArn,
      webAclArn: waf === true ? createWebAcl(this).attrArn : waf,
    });
  }
}

function throttling(perSecond: number): gateway.MethodDeploymentOptions {
  return { throttlingRateLimit: perSecond, throttlingBurstLimit: 2 * perSecond };
}
