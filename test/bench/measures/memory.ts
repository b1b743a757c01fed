import { merchants } from '../workload.ts';
import { drainOnce } from './drain.ts';

/** The senders on a backlog of the largest events, a gigabyte in all, for servers that take 200 ms. */
export function senderMemory(harness, { events = 4_000 }) {
  const workload = { events, endpoints: 100, kind: 'exactly200', padding: 261_000 };
  return harness.withContender('ours', { merchants: merchants(workload.endpoints, workload.kind) }, async (ours) => {
    const peak = async () =>
      Math.max(...(await Promise.all(ours.processes.senders.map((sender) => sender.call('peakMegabytes')))));
    const atStart = await peak();
    await drainOnce(harness, ours, workload);
    return { megabytes: { at_start: atStart, peak: await peak() } };
  });
}
