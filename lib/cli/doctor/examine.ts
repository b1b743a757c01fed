import { GetFunctionConfigurationCommand, type LambdaClient } from '@aws-sdk/client-lambda';
import { DOCTOR_ALIAS, DOCTOR_FUNCTIONS, type Finding } from '../../contract/operator/doctor.ts';
import { ADMINISTER_ALIAS, INSPECT_ALIAS } from '../../contract/operator/operator.ts';
import { BrokenLink, brokenBy } from '../../runtime/self-check.ts';
import { FunctionFailed, invoke } from '../invoke.ts';
import { adviceFor } from './advice.ts';

export type Line = Finding & { function: string; cause?: string; mend?: string };

export interface Report {
  ok: boolean;
  links: Line[];
}

/**
 * Calls each function's self-check from here, so that no function's failure hides another's answer. The operator
 * function could not call the others without one more VPC endpoint.
 */
export async function examine(lambda: LambdaClient, operatorFunction: string): Promise<Report> {
  const operator = operatorFunction.replace(new RegExp(`:(${INSPECT_ALIAS}|${ADMINISTER_ALIAS}|\\$LATEST)$`), '');
  const links = await readStack(lambda, operator).then(
    async ({ others, proxyName }) => {
      const functions = Object.entries({ ...others, operator });
      return (
        await Promise.all(functions.map(([name, target]) => checkFunction(lambda, name, target, proxyName)))
      ).flat();
    },
    // Without the list of functions, nothing can be examined. The error is from the caller's own AWS client, so its
    // message is safe to show.
    (error: Error) => [lineOf('operator', { ...brokenBy('function', error), detail: summaryOf(error) })],
  );
  return { ok: links.every(({ state }) => state !== 'broken'), links };
}

async function readStack(
  lambda: LambdaClient,
  operator: string,
): Promise<{ others: Record<string, string>; proxyName?: string }> {
  const { Environment } = await lambda.send(
    new GetFunctionConfigurationCommand({ FunctionName: `${operator}:${DOCTOR_ALIAS}` }),
  );
  const listed = Environment?.Variables?.[DOCTOR_FUNCTIONS];
  if (listed === undefined) throw new BrokenLink('missing', `${operator} is not a stack's operator function`);
  // A proxy's host name begins with the proxy's own name.
  return { others: JSON.parse(listed), proxyName: Environment?.Variables?.DATABASE_HOST?.split('.')[0] };
}

async function checkFunction(lambda: LambdaClient, name: string, target: string, proxyName?: string): Promise<Line[]> {
  const findings = await invoke<Finding[]>(lambda, `${target}:${DOCTOR_ALIAS}`, {}).catch((error: Error) => [
    brokenBy('function', error instanceof FunctionFailed ? new BrokenLink('other', summaryOf(error)) : error),
  ]);
  return findings.map((finding) => lineOf(name, finding, proxyName));
}

function lineOf(name: string, finding: Finding, proxyName?: string): Line {
  return {
    function: name,
    ...finding,
    ...(finding.state === 'broken' && adviceFor(finding.link, finding.fault, proxyName)),
  };
}

/** Later lines can quote the signed request. */
function summaryOf(error: Error): string {
  return error.message.split('\n')[0] || error.name;
}
