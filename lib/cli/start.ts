import { pathOf } from '../contract/api/routes.ts';
import { API_VERSION } from '../contract/delivery.ts';
import type { LocalStack } from '../local/stack.ts';
import { DEMO_SCOPE_ID, SESSION_COOKIE } from '../reference-page/server/demo-merchant.ts';
import { type ServeOptions, serve } from './run-stack.ts';
import { paragraphs } from './terminal.ts';

const WEBHOOK_ID = '4f8d85f0-1f3a-4fc5-9888-24c70fc70a6a';

export function start(options: ServeOptions, signal: AbortSignal): Promise<void> {
  return serve(options, signal, async (stack) =>
    paragraphs(
      `paygate-webhooks is running at ${stack.origin}\nThe reference back-office page is at ${stack.origin}/back-office/`,
      (await factsOf(stack, options)).join('\n'),
      firstSteps(stack.origin),
      'Deliveries appear below. Ctrl-C stops everything.\n',
    ),
  );
}

async function factsOf(stack: LocalStack, { databaseUrl, awsEndpoint, builtInKms }: ServeOptions): Promise<string[]> {
  const hasOwnKms = !awsEndpoint || builtInKms;
  const { pauses } = await stack.operator({ command: 'status' });
  return [
    databaseUrl ? 'Its data stays in your database.' : 'Its data is thrown away at exit; --database-url keeps it.',
    databaseUrl && hasOwnKms && 'So do its private signing keys, unencrypted, in webhooks_local.kms_keys.',
    awsEndpoint && `It uses the ${hasOwnKms ? 'SQS' : 'SQS and KMS'} at ${awsEndpoint}.`,
    stack.replacementKid && `The database had no active key that this KMS holds, so ${stack.replacementKid} signs now.`,
    pauses.length > 0 && 'A pause from an earlier run still holds; `npx paygate-webhooks status` shows it.',
  ].filter((fact) => typeof fact === 'string');
}

/** For any POSIX shell with curl. The lines to paste are the indented ones. */
function firstSteps(origin: string): string {
  return String.raw`In another terminal, save an endpoint. The first try is refused with the digest that step-up must sign:

  token() { curl -sS ${origin}/_local/tokens -d "$1" | cut -d'"' -f4; }
  session="${SESSION_COOKIE}=$(token '{"kind":"session"}')"
  save() { curl -sS -w '\n' -X PUT ${origin}${pathOf('putEndpoint', WEBHOOK_ID)} "$@" \
    -H "Cookie: $session" -H 'Origin: ${origin}' -H 'Content-Type: application/json' \
    -H 'Idempotency-Key: first-endpoint' -H 'X-Correlation-Id: first-endpoint' -H 'If-Match: "0"' \
    -d '{"scope_id":"${DEMO_SCOPE_ID}","label":"Production events","api_version":"${API_VERSION}",
    "deposit_url":"https://hooks.merchant.co/paygate/deposits","withdrawal_url":null,"account_url":null,
    "enabled":true,"reason_code":"MERCHANT_CONFIG_UPDATE"}'; }
  digest=$(save | sed 's/.*"request_digest":"\([0-9a-f]*\)".*/\1/')
  save -H "X-Step-Up-Token: $(token '{"kind":"step_up","claims":{"nonce":"'"$digest"'"}}')"

Publish an event:

  curl -sS -w '\n' ${origin}${pathOf('publishEvents')} -H 'Content-Type: application/json' \
    -d '{"events":[{"scope_id":"${DEMO_SCOPE_ID}","id":"evt_'"$(date +%s)"'",
    "type":"deposit.settled","data":{"amount":"250.00","currency":"EUR"}}]}'

Read the health and the counts:

  curl -sS -w '\n' -H "Cookie: $session" '${origin}${pathOf('readIntegrations')}?scope_id=${DEMO_SCOPE_ID}'`;
}
