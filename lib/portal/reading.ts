import { useLayoutEffect, useRef, useState } from 'preact/hooks';

export interface Reading<Value> {
  /** The last answer. It stays when a later read fails. */
  value?: Value;
  /** Why the last read failed, if it did. */
  error?: unknown;
  /** Reads now, and gives nothing if that fails. */
  refresh(): Promise<Value | undefined>;
}

const RETRY_WITHIN_MS = 5_000;

/** Keeps an answer of the service up to date. It reads again at once when one of `inputs` changes. */
export function useReading<Value>(read: () => Promise<Value>, inputs: unknown[], everyMs: number): Reading<Value> {
  const [outcome, setOutcome] = useState<{ value?: Value; error?: unknown }>({});
  const reads = useRef({ read, started: 0, shown: 0, isMounted: true }).current;
  reads.read = read;

  async function refresh(): Promise<Value | undefined> {
    // A write that ends after its page has gone still asks for this.
    if (!reads.isMounted) return undefined;
    const turn = ++reads.started;
    const next: typeof outcome = await reads.read().then(
      (value) => ({ value, error: undefined }),
      (error) => ({ error }),
    );
    // Answers can overtake each other, and an older one must not replace a newer one.
    if (turn > reads.shown) {
      reads.shown = turn;
      setOutcome((last) => ({ ...last, ...next }));
    }
    return next.value;
  }

  useLayoutEffect(() => {
    let timer: ReturnType<typeof setTimeout>;
    const ended = new AbortController();
    // A hidden tab reads nothing until it is shown again.
    async function poll(): Promise<void> {
      if (document.hidden)
        return document.addEventListener('visibilitychange', poll, { once: true, signal: ended.signal });
      const hasRead = (await refresh()) !== undefined;
      if (!ended.signal.aborted) timer = setTimeout(poll, hasRead ? everyMs : Math.min(everyMs, RETRY_WITHIN_MS));
    }
    reads.isMounted = true;
    void poll();
    return () => {
      reads.isMounted = false;
      ended.abort();
      clearTimeout(timer);
      // Answers that are still on their way belong to the old inputs.
      reads.shown = reads.started;
    };
  }, [...inputs, everyMs]);

  return { ...outcome, refresh };
}
