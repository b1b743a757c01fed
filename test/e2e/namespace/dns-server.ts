import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';
import packet from 'dns-packet';

const RCODE = { SERVFAIL: 2, NXDOMAIN: 3 };

/**
 * Answers as a recursive resolver would, over UDP and TCP. A test sets `zone[name]` to any of `{A, AAAA, CNAME,
 * truncated}`. A family is a list of addresses, a name in RCODE, or a function that gives one for each question.
 */
export async function startDnsServer(address) {
  const zone = {};
  const questions = [];

  function answer({ id, questions: [question] }, transport) {
    const { name, type } = question;
    questions.push({ name, type, transport });
    const reply = (flags, answers = []) => {
      const recursive = packet.RECURSION_DESIRED | packet.RECURSION_AVAILABLE;
      return { id, type: 'response', flags: flags | recursive, questions: [question], answers };
    };
    const owner = zone[name]?.CNAME ?? name;
    const entry = zone[owner];
    if (entry === undefined) return reply(RCODE.NXDOMAIN);

    const found = (typeof entry[type] === 'function' ? entry[type]() : entry[type]) ?? [];
    if (typeof found === 'string') return reply(RCODE[found]);
    const alias = owner === name ? [] : [{ name, type: 'CNAME', ttl: 300, data: owner }];
    const records = found.map((data) => ({ name: owner, type, ttl: entry.ttl ?? 300, data }));
    if (entry.truncated && transport === 'udp') return reply(packet.TRUNCATED_RESPONSE, records.slice(0, 1));
    return reply(0, [...alias, ...records]);
  }

  const udp = createSocket('udp4', (message, peer) => {
    udp.send(packet.encode(answer(packet.decode(message), 'udp')), peer.port, peer.address);
  });
  const tcp = createServer((socket) => {
    let bytes = Buffer.alloc(0);
    socket.on('error', () => {}).unref();
    socket.on('data', (chunk) => {
      bytes = Buffer.concat([bytes, chunk]);
      while (bytes.length >= 2) {
        const query = packet.streamDecode(bytes);
        if (query === null) return;
        bytes = bytes.subarray(2 + bytes.readUInt16BE());
        socket.write(packet.streamEncode(answer(query, 'tcp')));
      }
    });
  });
  await Promise.all([once(udp.bind(53, address), 'listening'), once(tcp.listen(53, address), 'listening')]);
  return { zone, questions, stop: async () => [udp.close(), tcp.close()] };
}
