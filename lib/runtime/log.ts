import { once } from 'node:events';
import pino, { type DestinationStream, type Logger } from 'pino';

export type Log = Logger;

// Lines are written in the background and in batches, since a sender makes thousands a second.
let standardOutput: ReturnType<typeof pino.destination> | undefined;
let isWriting = false;

function writeInBackground(line: string): void {
  standardOutput ??= pino.destination({ sync: false }).on('drain', () => {
    isWriting = false;
  });
  isWriting = true;
  standardOutput.write(line);
}

/** Lambda freezes the process when its handler ends, so a line that is not out by then is late or lost. */
export function withLogsWritten<Call extends unknown[], Result>(
  handler: (...call: Call) => Promise<Result>,
): (...call: Call) => Promise<Result> {
  return (...call) => handler(...call).finally(() => isWriting && standardOutput && once(standardOutput, 'drain'));
}

/** One JSON object a line, with the line's kind in `message`. Goes to standard output by default. */
export function createLog(service: string, destination: DestinationStream = { write: writeInBackground }): Log {
  return pino(
    {
      base: { service },
      messageKey: 'message',
      formatters: { level: (level) => ({ level: level.toUpperCase() }) },
      // An error's other properties can hold a request or a token.
      serializers: { error: (error: Error) => ({ name: error.name, message: error.message }) },
    },
    destination,
  );
}
