import { readdirSync } from 'node:fs';
import { roleConnection } from '../../../lib/local/postgres/owner.ts';
import { createSender } from '../../../lib/sender/sender.ts';
import { openDatabase } from '../../../lib/store/database.ts';
import { serve } from '../child.ts';
import { sendingParts } from '../contenders/parts.ts';

let sender = null;
let endsAt = 0;
let mostDescriptors = 0;

function setRemaining(ms) {
  endsAt = performance.now() + ms;
}

function countDescriptors() {
  mostDescriptors = Math.max(mostDescriptors, readdirSync('/proc/self/fd').length);
}

serve({
  start(world) {
    const database = openDatabase({ ...roleConnection(world.databaseUrl, 'sender'), query_timeout: 6_000 });
    sender = createSender({ ...sendingParts(world), database });
    if (world.countsDescriptors) setInterval(countDescriptors, 500);
  },
  invoke(event, remainingMs) {
    setRemaining(remainingMs);
    return sender(event, { getRemainingTimeInMillis: () => endsAt - performance.now() });
  },
  setRemaining,
  mostDescriptors: () => mostDescriptors,
  peakMegabytes: () => Math.round(process.resourceUsage().maxRSS / 1024),
});
