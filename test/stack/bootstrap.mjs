// Stands in for Lambda's runtime, and for the network: no look-up or socket of a bundle leaves loopback.
import { Resolver } from 'node:dns/promises';
import fs from 'node:fs';
import { Socket } from 'node:net';
import { pathToFileURL } from 'node:url';

const [asset, routes] = [process.argv[2], JSON.parse(process.argv[3])];

Resolver.prototype.resolve4 = async () => ['93.184.215.14'];
Resolver.prototype.resolve6 = async () => [];

const connect = Socket.prototype.connect;
Socket.prototype.connect = function (...given) {
  const [first, second] = given.flat();
  const { host, port } = typeof first === 'object' ? first : { port: first, host: second };
  const routed = host === '127.0.0.1' ? port : routes[`${host}:${port}`];
  if (!routed) throw new Error(`No route to ${host}:${port}`);
  return connect.call(
    this,
    { host: '127.0.0.1', port: routed },
    given.flat().find((each) => typeof each === 'function'),
  );
};

// Lambda would freeze the process with these writes unfinished.
let unfinishedWrites = 0;
const { write } = fs;
fs.write = (...given) => {
  unfinishedWrites++;
  write(...given.slice(0, -1), (...outcome) => {
    unfinishedWrites--;
    given.at(-1)(...outcome);
  });
};

const { handler } = await import(pathToFileURL(`${asset}/index.mjs`));
process.on('message', async ({ event, milliseconds, alias }) => {
  const deadline = Date.now() + milliseconds;
  const context = {
    awsRequestId: crypto.randomUUID(),
    invokedFunctionArn: `arn:aws:lambda:us-east-1:000000000000:function:test${alias && `:${alias}`}`,
    getRemainingTimeInMillis: () => deadline - Date.now(),
  };
  try {
    const result = await handler(event, context);
    if (unfinishedWrites > 0) throw new Error('The handler returned before its log was written.');
    process.send({ result });
  } catch (error) {
    process.send({ error: error.stack });
  }
});
process.send('loaded');
