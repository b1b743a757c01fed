import { Duration, Stack } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Schedule, ScheduleExpression, ScheduleTargetInput } from 'aws-cdk-lib/aws-scheduler';
import { LambdaInvoke } from 'aws-cdk-lib/aws-scheduler-targets';
import { Construct } from 'constructs';
import { acknowledge } from './acknowledge.ts';
import type { FunctionName } from './function-names.ts';
import type { Functions } from './functions.ts';

// A call that failed is not worth repeating: the next one is on its way.
const NO_RETRIES = { retryAttempts: 0, maxEventAge: Duration.minutes(1) };

const NO_ROUTE = { httpMethod: 'GET', path: '/' };

/**
 * Lambda takes the network interfaces from a function that has long been idle, and its calls then fail until it has new
 * ones. So each function that only users' traffic starts gets a harmless call each day. The migration needs none,
 * because CDK's provider waits for it to become active.
 */
const DAILY_CALLS: [FunctionName, object][] = [
  ['read-api', NO_ROUTE],
  ['write-api', NO_ROUTE],
  ['publish', NO_ROUTE],
  ['intake', { Records: [] }],
  ['operator', { command: 'keys.list' }],
];

/** The scheduler's one-minute schedule, and the calls that keep the other functions active. */
export class Schedules extends Construct {
  readonly role: Role;

  constructor(scope: Construct, id: string, functions: Functions) {
    super(scope, id);
    const role = new Role(this, 'Role', {
      assumedBy: new ServicePrincipal('scheduler.amazonaws.com', {
        conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(this).account } },
      }),
    });

    functions.scheduler.configureAsyncInvoke(NO_RETRIES);
    new Schedule(this, 'Tick', {
      schedule: ScheduleExpression.rate(Duration.minutes(1)),
      target: new LambdaInvoke(functions.scheduler, { ...NO_RETRIES, role }),
    });
    for (const [name, input] of DAILY_CALLS) {
      new Schedule(this, name, {
        schedule: ScheduleExpression.rate(Duration.days(1)),
        target: new LambdaInvoke(functions[name], {
          ...NO_RETRIES,
          role,
          input: ScheduleTargetInput.fromObject(input),
        }),
      });
    }
    this.role = role;
    acknowledge(role, { IAM5: 'The wildcards cover the versions of the scheduled functions.' });
  }
}
