import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { LOOPBACK, listenOnLoopback } from '../../lib/local/network/loopback.ts';
import { openDatabase } from '../../lib/store/database.ts';
import { createTestDatabase } from '../support/database.ts';

test('connections are kept between calls, but none is used after a freeze in which it may have died', async () => {
  const server = await createTestDatabase();
  const url = new URL(server.url);
  const serverPort = Number(url.port);
  const accepted = [];
  const proxy = await listenOnLoopback(
    createServer((client) => {
      accepted.push(client.on('error', () => {}));
      client.pipe(connect(serverPort, LOOPBACK).on('error', () => {})).pipe(client);
    }),
  );
  url.port = String(proxy.port);
  const database = openDatabase({ connectionString: url.href, query_timeout: 5_000 });
  onTestFinished(async () => {
    vi.useRealTimers();
    await Promise.all([database.close(), proxy.stop()]);
    await server.drop();
  });
  const twoCalls = () => Promise.all([database.call('max_event_bytes'), database.call('max_event_bytes')]);

  // The time of day moves on and the timers do not, as in a frozen function.
  vi.useFakeTimers({ toFake: ['Date'] });
  await twoCalls();
  vi.setSystemTime(Date.now() + 9_000);
  await twoCalls();
  expect(accepted).toHaveLength(2);

  // The proxy has forgotten both connections, and the function hears of that only when it writes.
  for (const client of accepted)
    client
      .unpipe()
      .once('data', () => client.resetAndDestroy())
      .resume();
  vi.setSystemTime(Date.now() + 300_000);
  expect(await twoCalls()).toEqual([expect.any(Number), expect.any(Number)]);
  expect(accepted).toHaveLength(4);
});
