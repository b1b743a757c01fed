// Model servers. Each takes a source of random numbers, and gives a function that answers a request, which is
// `{now, path, isBad}`, with `{ms, status, retryAfter}`. The status is 200 unless it is given, and times are in ms.

const HANG = { ms: Number.POSITIVE_INFINITY };

export const takes = (ms) => () => () => ({ ms });
export const answers =
  (status, ms = 1) =>
  () =>
  () => ({ ms, status });
export const hangs = () => () => HANG;

export const uneven = (slowShare, slowMs, quickMs) => (random) => () => ({
  ms: random() < slowShare ? slowMs : quickMs,
});

export const between = (leastMs, mostMs) => (random) => () => ({ ms: leastMs + (mostMs - leastMs) * random() });

export const logNormal = (medianMs, sigma) => (random) => () => ({
  ms: medianMs * Math.exp(sigma * Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random())),
});

/** Refuses whatever comes while it has `atOnce` requests. */
export const limitedTo = (atOnce, ms) => () => {
  let ends = [];
  return ({ now }) => {
    ends = ends.filter((end) => end > now);
    return ends.length < atOnce ? ends.push(now + ms) && { ms } : { ms: 1, status: 429 };
  };
};

export const ratedAt = (perSecond, burst) => () => {
  let [tokens, at] = [burst, 0];
  return ({ now }) => {
    [tokens, at] = [Math.min(burst, tokens + ((now - at) * perSecond) / 1_000), now];
    if (tokens < 1) return { ms: 1, status: 503 };
    tokens--;
    return { ms: 2 };
  };
};

/** Takes so many requests in each period, and tells the rest when the next one begins. */
export const quota =
  (requests, seconds, ms = 50) =>
  () => {
    let [period, used] = [0, 0];
    return ({ now }) => {
      const current = Math.floor(now / 1_000 / seconds);
      if (current > period) [period, used] = [current, 0];
      return used++ < requests
        ? { ms }
        : { ms: 1, status: 429, retryAfter: Math.ceil((period + 1) * seconds - now / 1_000) };
    };
  };

/** It works through its queue even when the sender has given up. During a stall, in seconds, its workers stand still. */
export const queueing =
  (workers, ms, [stallFrom, stallUntil] = [0, 0]) =>
  () => {
    const freeAt = Array(workers).fill(0);
    return ({ now }) => {
      const start = Math.max(now, freeAt.sort((a, b) => a - b)[0]);
      freeAt[0] = (start >= stallFrom * 1_000 ? Math.max(start, stallUntil * 1_000) : start) + ms;
      return { ms: freeAt[0] - now };
    };
  };

/** Gives the requests that `isChosen` to one server, and the rest to another. */
export const split = (isChosen, chosen, rest) => (random) => {
  const [one, other] = [chosen(random), rest(random)];
  return (request) => (isChosen(request, random) ? one(request) : other(request));
};

/** The request and its answer each travel for half of `roundTripMs`. */
export const far = (roundTripMs, server) => (random) => {
  const answer = server(random);
  return (request) => {
    const { ms, ...rest } = answer(request);
    return { ...rest, ms: ms + roundTripMs * (0.9 + 0.2 * random()) };
  };
};

export const flaky = (share, rest, status = 503) => split((_, random) => random() < share, answers(status), rest);
export const forBadEvents = (chosen, rest) => split(({ isBad }) => isBad, chosen, rest);
export const during = (from, until, chosen, rest) =>
  split(({ now }) => now >= from * 1_000 && now < until * 1_000, chosen, rest);
