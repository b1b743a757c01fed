import {
  type CheckedFunction,
  DOCTOR_ALIAS,
  DOCTOR_FUNCTIONS,
  type SelfCheck,
} from '../../contract/operator/doctor.ts';
import { type Gateway, GatewayProblem, refuseOtherSites } from './gateway.ts';

export type SelfChecks = Record<CheckedFunction, SelfCheck>;

const CALL = new RegExp(`/functions/([\\w-]+)%3A${DOCTOR_ALIAS}/(configuration|invocations)$`);

/**
 * The two calls of Lambda's API that `doctor` makes, so that it examines this stack and a deployed one by the same
 * code.
 */
export function mountDoctorAliases(gateway: Gateway, selfChecks: SelfChecks): void {
  const names = Object.keys(selfChecks);
  const listed = JSON.stringify(
    Object.fromEntries(names.filter((name) => name !== 'operator').map((name) => [name, name])),
  );

  gateway.mount('/_local/doctor', async (request, response) => {
    refuseOtherSites(request);
    const [, name = '', call] = CALL.exec(request.url ?? '') ?? [];
    if (!names.includes(name) || request.method !== (call === 'invocations' ? 'POST' : 'GET')) {
      throw new GatewayProblem(404, 'not_found', 'There is no such route.');
    }
    response.setHeader('Content-Type', 'application/json');
    if (call === 'configuration') {
      return void response.end(JSON.stringify({ Environment: { Variables: { [DOCTOR_FUNCTIONS]: listed } } }));
    }
    const answer = await selfChecks[name as CheckedFunction]().catch((error: Error) => {
      response.setHeader('X-Amz-Function-Error', 'Unhandled');
      return { errorMessage: error.message };
    });
    response.end(JSON.stringify(answer));
  });
}
