import { execFile, execFileSync } from 'node:child_process';
import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { requireFiles, requireProgram } from '../support/programs.ts';
import { startTestStack } from '../support/stack.ts';
import {
  expectRecipeToReceive,
  expectRecipeToStoreAnyEvent,
  expectRecipeToWaitForKeys,
  postgresInbox,
  runServer,
} from './recipe.ts';
import { serve } from './serve.ts';

const stack = await startTestStack();
afterAll(() => stack.stop());

async function scratch() {
  const directory = await mkdtemp(join(tmpdir(), 'recipe-'));
  onTestFinished(() => rm(directory, { recursive: true }));
  return directory;
}

const printedJson = (program, args) => JSON.parse(execFileSync(program, args, { maxBuffer: 2 ** 24 }));

async function pythonRecipe(argumentsFor) {
  const python = requireProgram(
    'python3',
    ['-c', 'import cryptography, flask, gunicorn, sqlite3'],
    'python3-cryptography python3-flask gunicorn',
  );
  const INBOX_FILE = join(await scratch(), 'inbox');
  const dump =
    'import json, sqlite3, sys; print(json.dumps([b for b, in sqlite3.connect(sys.argv[1]).execute("select body from inbox")]))';
  return {
    start: (env) => runServer((port) => [python, '-B', ...argumentsFor(port)], { ...env, INBOX_FILE }),
    inbox: () => printedJson(python, ['-c', dump, INBOX_FILE]),
    limitsSize: true,
  };
}

const gunicorn = (port) =>
  `-m gunicorn --workers 2 --threads 8 --keep-alive 10 --graceful-timeout 1 --bind 127.0.0.1:${port} --chdir docs/examples receive:app`.split(
    ' ',
  );

const php = () =>
  requireProgram('php', ['-r', 'new PDO("sqlite::memory:"); sodium_crypto_sign_keypair();'], 'php-cli php-sqlite3');
const phpServer = (port) => [php(), '-d', 'display_errors=1', '-S', `127.0.0.1:${port}`, 'docs/examples/receive.php'];

async function phpRecipe() {
  const INBOX_FILE = join(await scratch(), 'inbox');
  const dump =
    'echo json_encode((new PDO("sqlite:$argv[1]"))->query("select body from inbox")->fetchAll(PDO::FETCH_COLUMN));';
  return {
    start: (env) => runServer(phpServer, { ...env, INBOX_FILE }),
    inbox: () => printedJson(php(), ['-r', dump, INBOX_FILE]),
  };
}

async function javaRecipe() {
  const java = requireProgram('java', ['--describe-module', 'jdk.compiler'], 'default-jdk-headless');
  const jars = requireFiles(
    ['jackson-core', 'jackson-databind', 'jackson-annotations', 'postgresql'].map(
      (name) => `/usr/share/java/${name}.jar`,
    ),
    'libjackson2-databind-java libpostgresql-jdbc-java',
  );
  const { url, inbox } = await postgresInbox();
  const { host, pathname, username, password } = new URL(url);
  const JDBC_URL = `jdbc:postgresql://${host}${pathname}?user=${username}&password=${password}`;
  const command = [java, '-XX:TieredStopAtLevel=1', '-cp', jars.join(delimiter), 'docs/examples/Receive.java'];
  return { start: (env) => runServer(() => command, { ...env, JDBC_URL }), inbox, limitsSize: true };
}

/** Builds against Debian's copy of the driver, so that the test downloads nothing. */
async function goRecipe() {
  const go = requireProgram('go', ['version'], 'golang-go');
  requireFiles(['/usr/share/gocode/src/github.com/lib/pq'], 'golang-github-lib-pq-dev');
  const program = join(await scratch(), 'receive');
  await promisify(execFile)(go, ['build', '-o', program, 'docs/examples/receive.go'], {
    env: { ...process.env, GO111MODULE: 'off', GOPATH: '/usr/share/gocode' },
  });
  const { url, inbox } = await postgresInbox();
  const start = (env) => runServer(() => [program], { ...env, DATABASE_URL: url, PGSSLMODE: 'disable' });
  return { start, inbox, limitsSize: true };
}

/** Saves each request to a file and runs the script on it, as its user would by hand. */
async function shellRecipe() {
  requireProgram('openssl', ['version'], 'openssl');
  for (const name of ['curl', 'jq']) requireProgram(name, ['--version'], name);
  const [INBOX_DIR, captures] = [await scratch(), await scratch()];
  let count = 0;

  async function start(env) {
    const server = await serve(async ({ headers }, response, body) => {
      const file = join(captures, String(count++));
      await writeFile(file, body);
      const args = ['docs/examples/receive.sh', file, headers['x-webhook-key-id'], headers['x-webhook-signature']];
      execFile('sh', args, { env: { ...process.env, ...env, INBOX_DIR } }, (error) =>
        response.writeHead(error ? 400 : 204).end(),
      );
    });
    onTestFinished(server.close);
    return server.port;
  }
  const inbox = async () =>
    Promise.all((await readdir(INBOX_DIR)).map((name) => readFile(join(INBOX_DIR, name), 'utf8')));
  return { start, inbox };
}

const SERVERS = [
  ["Python under Flask's server", () => pythonRecipe(() => ['docs/examples/receive.py'])],
  ['Python under threaded gunicorn', () => pythonRecipe(gunicorn)],
  ['PHP', phpRecipe],
  ['Java', javaRecipe],
  ['Go', goRecipe],
];

describe.each([...SERVERS, ['the shell', shellRecipe]])('the recipe for %s', (_name, recipe) => {
  test('stores a real delivery once and refuses the rest', async () => {
    await expectRecipeToReceive(stack.origin, await recipe());
  });

  test('stores the signed text of any event, of up to 256 KiB, with the keys behind a CDN', async () => {
    await expectRecipeToStoreAnyEvent(await recipe());
  });
});

test.each(SERVERS)('the recipe for %s answers 503 while it cannot fetch the keys', async (_name, recipe) => {
  await expectRecipeToWaitForKeys(await recipe());
});

test('the PHP recipe does not answer 200 when it crashes with display_errors on', async () => {
  const port = await runServer(phpServer, { INBOX_FILE: join(await scratch(), 'missing', 'inbox') });
  expect((await fetch(`http://127.0.0.1:${port}/hooks`, { method: 'POST' })).status).toBe(500);
});
