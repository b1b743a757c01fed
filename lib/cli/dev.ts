import { randomUUID } from 'node:crypto';
import { pathOf } from '../contract/api/routes.ts';
import { ATTEMPT_DEADLINE_MS, DELIVERY_HEADERS } from '../contract/delivery.ts';
import { bodyOf, LocalMerchant } from '../local/merchant.ts';
import { DEFAULT_PORT } from '../local/network/loopback.ts';
import { type Arrival, describeArrival } from '../local/receiver.ts';
import { DEMO_SCOPE_ID } from '../reference-page/server/demo-merchant.ts';
import { type ServeOptions, serve } from './run-stack.ts';
import { printable } from './terminal.ts';

const HOST = 'dev.merchant.co';
const RELAYED_HEADERS = ['Content-Type', 'User-Agent', ...Object.values(DELIVERY_HEADERS)];

/** A stack whose demo merchant has one endpoint, which leads to the developer's own server. */
export function dev({ forwardTo, ...options }: ServeOptions & { forwardTo: URL }, signal: AbortSignal): Promise<void> {
  const onArrival = (arrival: Arrival): unknown =>
    arrival.host === HOST ? relay(arrival, forwardTo) : console.log(printable(describeArrival(arrival)));

  return serve({ ...options, onArrival }, signal, async ({ origin, gateway }) => {
    const endpoint = { label: 'Forwarded to this machine', deposit_url: `https://${HOST}/hooks` };
    bodyOf(await new LocalMerchant(origin).saveEndpoint(randomUUID(), endpoint));
    return `Forwarding signed deliveries to ${forwardTo}

Verify them with:

  keysUrl  ${origin}${pathOf('readKeyset')}
  scopeId  ${DEMO_SCOPE_ID}

In another terminal, send one:

  npx paygate-webhooks trigger deposit.settled${gateway.port === DEFAULT_PORT ? '' : ` --origin ${origin}`}

Attempts appear below and at ${origin}/back-office/
Ctrl-C stops everything.
`;
  });
}

/** A new request with the same bytes, because development servers refuse a `Host` that is not their own. */
async function relay({ body, headers, eventId, attempt }: Arrival, url: URL): Promise<number> {
  const what = `${JSON.parse(body.toString()).type} ${eventId}, attempt ${attempt}`;
  try {
    const response = await fetch(url, {
      method: 'POST',
      headers: RELAYED_HEADERS.map((name): [string, string] => [name, String(headers[name.toLowerCase()])]),
      body: new Uint8Array(body),
      redirect: 'manual',
      signal: AbortSignal.timeout(ATTEMPT_DEADLINE_MS),
    });
    await response.body?.cancel();
    console.log(printable(`${what}: ${response.status}`));
    return response.status;
  } catch (error) {
    const { code, message } = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
    console.log(printable(`${what}: no answer from ${url.origin} (${message || code})`));
    return 502;
  }
}
