import { Stack } from 'aws-cdk-lib';
import { Alias } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import {
  CHECKED_FUNCTIONS,
  type CheckedFunction,
  DOCTOR_ALIAS,
  DOCTOR_FUNCTIONS,
} from '../contract/operator/doctor.ts';
import type { Functions } from './functions.ts';

/** The aliases through which the `doctor` command runs each function's self-check. */
export class Doctor extends Construct {
  readonly aliasArns: string[];
  /** The alias whose configuration lists the other functions. */
  readonly listArn: string;

  constructor(scope: Construct, id: string, functions: Functions) {
    super(scope, id);
    for (const name of CHECKED_FUNCTIONS) {
      new Alias(this, name, { aliasName: DOCTOR_ALIAS, version: functions[name].latestVersion });
    }
    const others = CHECKED_FUNCTIONS.filter((name) => name !== 'operator');
    const arns = Object.fromEntries(others.map((name) => [name, functions[name].functionArn]));
    functions.operator.addEnvironment(DOCTOR_FUNCTIONS, Stack.of(this).toJsonString(arns));

    const aliasArn = (name: CheckedFunction): string => `${functions[name].functionArn}:${DOCTOR_ALIAS}`;
    this.aliasArns = CHECKED_FUNCTIONS.map(aliasArn);
    this.listArn = aliasArn('operator');
  }
}
