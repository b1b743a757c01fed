import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

/** Starts a module that calls `serve`, and returns a way to call its methods. */
export async function startChild(module: URL, options = {}) {
  const child = fork(fileURLToPath(module), { stdio: ['ignore', 2, 2, 'ipc'], serialization: 'advanced', ...options });
  const waiting = new Map();
  let calls = 0;
  const exited = once(child, 'exit');
  await Promise.race([once(child, 'message'), exited.then(() => Promise.reject(new Error(`${module} did not start`)))]);
  child.on('message', ({ id, result, error }) => {
    if (error) waiting.get(id).reject(error);
    else waiting.get(id).resolve(result);
    waiting.delete(id);
  });
  child.on('exit', (code) => {
    for (const { reject } of waiting.values()) reject(new Error(`${module} exited with ${code}`));
  });
  return {
    pid: child.pid,
    call: (method, ...args) =>
      new Promise((resolve, reject) => {
        waiting.set(++calls, { resolve, reject });
        child.send({ id: calls, method, args }, (error) => error && reject(error));
      }),
    /** It exits at once, whatever it is doing, so a contender that has collapsed cannot hold up the next. */
    async stop() {
      if (child.connected) child.disconnect();
      await exited;
    },
  };
}

export function serve(methods) {
  process.on('message', async ({ id, method, args }) => {
    const answer = await Promise.resolve()
      .then(() => methods[method](...args))
      .then(
        (result) => ({ result }),
        (error) => ({ error }),
      );
    if (process.connected) process.send({ id, ...answer });
  });
  process.on('disconnect', () => process.exit());
  process.send('ready');
}
