const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 5_000;

export interface Answer {
  status: number;
  text: string;
}

/** An answer counts only once its body has arrived, so one that is cut short is lost like any other. */
export async function exchange(url: string | URL, init: RequestInit, timeoutMs: number): Promise<Answer> {
  const timeout = AbortSignal.timeout(timeoutMs);
  const signal = init.signal ? AbortSignal.any([init.signal, timeout]) : timeout;
  const response = await fetch(url, { ...init, redirect: 'manual', signal });
  return { status: response.status, text: await response.text() };
}

/** Repeats an idempotent request until it gets a final answer. After the last try, it gives that answer or error. */
export async function withRetries(
  tries: number,
  send: () => Promise<Answer>,
  signal?: AbortSignal | null,
): Promise<Answer> {
  for (let tried = 1; tried < tries; tried++) {
    const answer = await send().catch(() => undefined);
    if (answer && answer.status < 500 && answer.status !== 429) return answer;
    signal?.throwIfAborted();
    const pause = Math.min(FIRST_PAUSE_MS * 2 ** (tried - 1), LONGEST_PAUSE_MS);
    await new Promise((resolve) => setTimeout(resolve, (pause * (1 + Math.random())) / 2));
  }
  return send();
}

/** Empty for what a proxy or gateway answers in place of the service. */
export function jsonObjectOf(text: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}
