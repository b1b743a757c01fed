import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { readTable } from '../../lib/cli/import/csv.ts';
import { runImport } from '../../lib/cli/import/run.ts';
import { createOperator } from '../../lib/operator/operator.ts';
import { createDriver, URL_A, URL_B } from '../support/driver.ts';

const driver = await createDriver();
const folder = mkdtempSync(join(tmpdir(), 'paygate-import-'));
afterAll(async () => {
  rmSync(folder, { recursive: true });
  await driver.database.drop();
});

const logged = [];
const log = { info: (line) => logged.push(line), warn: (line) => logged.push(line) };
const operator = createOperator({ database: driver.operator, log });
const through = (qualifier) => (command) =>
  operator(command, { invokedFunctionArn: `arn:aws:lambda:eu-west-1:000000000000:function:operator${qualifier}` });
const administer = through(':administer');
const YES = { yes: true, reason: 'Moving in', actor: 'platform' };

function read(content) {
  const path = join(folder, `${randomUUID()}.csv`);
  writeFileSync(path, content);
  return readTable(path);
}

const tableOf = (rows) => ({ rows: rows.map((cells, index) => ({ line: index + 2, cells })), refused: [] });
const run = (rows, decision = YES, via = administer) => runImport(via, tableOf(rows), decision, () => {});
const results = async (...args) => (await run(...args)).rows.map((row) => row.errors?.[0].rule ?? row.outcome);
const endpointsOf = async (scopeId) => (await driver.integrations(scopeId)).endpoints;
const row = (fields) => ({ scope_id: randomUUID(), deposit_url: URL_A, ...fields });
const manyOf = (scope_id, count, fields) =>
  Array.from({ length: count }, (_, n) => ({ scope_id, deposit_url: `${URL_A}/${n}`, ...fields }));

test('a check changes nothing, an import makes a revision, an act and a marked notice, and a repeat is harmless', async () => {
  const given = row({ label: 'ร้าน', withdrawal_url: 'https://payouts.merchant.co:443/secret-c', enabled: 'FALSE' });
  const { scope_id } = given;
  expect(await results([given], {})).toEqual(['new']);
  expect(await results([given], { reason: 'Moving in' })).toEqual(['new']);
  await expect(run([given], { yes: true })).rejects.toThrow('must say why');
  expect(await endpointsOf(scope_id)).toEqual([]);

  const [{ webhook_id }] = (await run([given])).rows;
  expect((await run([{ ...given, scope_id: scope_id.toUpperCase() }])).rows).toMatchObject([
    { outcome: 'exists', webhook_id },
  ]);
  expect(await endpointsOf(scope_id)).toMatchObject([
    {
      id: webhook_id,
      label: 'ร้าน',
      enabled: false,
      version: 1,
      routes: { withdrawal: { host: 'payouts.merchant.co' } },
    },
  ]);
  const acts = await driver.sql('select * from webhooks.operator_acts where scope_id = $1', scope_id);
  expect(acts).toMatchObject([{ command: 'import', actor: 'platform', reason: 'Moving in', detail: { webhook_id } }]);

  const forged = await driver.create({ reason_code: 'IMPORTED', imported: true });
  const notices = await driver.notices('endpoint.changed');
  expect(notices.filter((one) => one.scope_id === scope_id)).toMatchObject([{ imported: true, actor: 'operator' }]);
  expect(notices.filter((one) => one.webhook_id === forged.id)).toMatchObject([{ imported: false }]);
  expect(JSON.stringify([acts, notices, logged])).not.toContain('secret');
});

test('only the alias of grantAdminister imports, checks a file or shows a body', async () => {
  const given = row();
  for (const qualifier of ['', ':$LATEST', ':inspect', ':doctor', ':7']) {
    for (const decision of [YES, {}])
      await expect(run([given], decision, through(qualifier))).rejects.toThrow('grantAdminister');
    const evidence = { command: 'evidence', scope_id: given.scope_id, event_id: 'any' };
    await expect(through(qualifier)(evidence)).rejects.toThrow('grantAdminister');
  }
  expect(await endpointsOf(given.scope_id)).toEqual([]);
  expect(JSON.stringify(logged)).not.toContain('secret');
});

test('each row that a save would refuse is refused with its column and mend, and the others are created', async () => {
  const good = row();
  const { rows, counts } = await run([
    row({ deposit_url: `${URL_A}?key=1`, account_url: 'http://hooks.merchant.co' }),
    good,
    { ...good, deposit_url: URL_A.replace('.co', '.co:443') },
    { scope_id: URL_B },
    row({ label: 'x'.repeat(101), enabled: 'perhaps' }),
  ]);
  expect(counts).toEqual({ new: 0, created: 1, exists: 0, refused: 4 });
  expect(
    rows.flatMap(({ line, errors = [] }) => errors.map(({ column, detail }) => `${line} ${column}: ${detail}`)),
  ).toEqual([
    expect.stringMatching(/^2 deposit_url: .+Move what follows the \?/),
    expect.stringMatching(/^2 account_url: .+https:/),
    expect.stringMatching(/^4 deposit_url: Line 3 has the same scope and URL/),
    '5 scope_id: Must be a UUID.',
    '5 deposit_url: Fill in a URL.',
    '6 label: Must be 1 to 100 characters.',
    '6 enabled: Write true or false.',
  ]);
  expect(JSON.stringify(rows)).not.toContain('secret');
});

test("an import is no way round step-up: it adds nothing to a merchant's own endpoints, and changes none", async () => {
  const saved = await driver.create({}, randomUUID());
  expect(await results([URL_A, URL_B].map((deposit_url) => ({ scope_id: saved.scopeId, deposit_url })))).toEqual([
    'scope_in_use',
    'scope_in_use',
  ]);

  const first = row();
  const second = { ...first, deposit_url: URL_B };
  const [{ webhook_id }] = (await run([first])).rows;
  for (const change of [{ enabled: 'false' }, { label: 'Other' }, { withdrawal_url: URL_B }, { account_url: URL_B }]) {
    expect(await results([{ ...first, ...change }])).toEqual(['would_change']);
  }
  expect(await results([second])).toEqual(['imported_before']);
  expect(await results([second, first])).toEqual(['created', 'exists']);

  await driver.put({ ...saved, scopeId: first.scope_id, id: webhook_id }, { enabled: false });
  expect(await results([first, second, { ...first, deposit_url: `${URL_B}2` }])).toEqual([
    'exists',
    'exists',
    'scope_in_use',
  ]);
  expect(await endpointsOf(first.scope_id)).toMatchObject([{ version: 2, enabled: false }, { version: 1 }]);

  await administer({ command: 'offboard', scope_id: first.scope_id, ...YES });
  expect(await results([{ ...first, deposit_url: `${URL_B}2` }])).toEqual(['scope_offboarded']);
  expect((await driver.notices('endpoint.changed')).at(-1)).toMatchObject({
    reason_code: 'OFFBOARDED',
    imported: false,
  });
});

test("a save's limits hold, and a check foretells them, however far apart a scope's rows are", async () => {
  const [scope_id, others] = [randomUUID(), Array.from({ length: 190 }, row)];
  const [first, ...rest] = manyOf(scope_id, 102).map((one, n) => ({ ...one, enabled: n < 17 ? 'yes' : 'no' }));
  for (const decision of [{}, YES]) {
    const refused = (await run([first, ...others, ...rest], decision)).rows.filter(({ errors }) => errors);
    expect(refused).toMatchObject([
      { line: 208, errors: [{ rule: 'too_many_enabled' }] },
      { line: 293, errors: [{ rule: 'too_many_endpoints' }] },
    ]);
  }
  expect(await endpointsOf(scope_id)).toHaveLength(100);
  await expect(run(manyOf(scope_id, 501))).rejects.toThrow('More than 500 rows have the scope_id of line 2');
});

test('a run whose answer is lost says so, and two runs at once then finish it with one endpoint each', async () => {
  const rows = Array.from({ length: 450 }, row);
  let calls = 0;
  const losing = async (command) => {
    const answer = await administer(command);
    if (++calls === 2) throw new Error('socket hang up');
    return answer;
  };
  await expect(run(rows, YES, losing)).rejects.toThrow(/hang up\n.+200 of 450 rows.+safe to run it again/);
  const [one, other] = await Promise.all([run(rows), run(rows)]);
  expect([one.counts.created + other.counts.created, one.counts.exists + other.counts.exists]).toEqual([50, 850]);
  expect(one.rows.map(({ webhook_id }) => webhook_id)).toEqual(other.rows.map(({ webhook_id }) => webhook_id));
});

const SCOPE = '5f6dcff9-4463-4908-adce-5fc6bc3b4b25';
const URL = 'https://hooks.merchant.co/a,b;c';
const HEADER = 'scope_id,deposit_url,label';

test.each([
  ['commas', 2, `${HEADER}\n${SCOPE},"${URL}",Café`],
  ['semicolons and a byte-order mark', 2, `\ufeffscope_id;deposit_url;label\r\n${SCOPE};"${URL}";Café\r\n`],
  ['tabs and old Mac line ends', 2, `scope_id\tdeposit_url\tlabel\r${SCOPE}\t${URL}\tCafé\r`],
  ['other spellings and order', 2, ` Label ,"Scope ID",depositUrl\n Café\u00a0, ${SCOPE} , "${URL}"`],
  ['a title and blank rows', 6, `Our 5" list; final,,\n,,\n${HEADER}\n\n,,\n${SCOPE},"${URL}",Café\n , ,\n\n`],
  ['a separator after every row', 2, `${HEADER}\n${SCOPE},"${URL}",Café,`],
  ['empty columns at both ends', 2, `,${HEADER},enabled,,\n,${SCOPE},"${URL}",Café,,,`],
])('a file with %s gives the same row, on its own line', async (_, line, content) => {
  expect(await read(content)).toEqual({
    rows: [{ line, cells: { scope_id: SCOPE, deposit_url: URL, label: 'Café' } }],
    refused: [],
    ignored: [],
  });
});

test('a column of remarks is ignored and named, and does not swallow the end of an unquoted URL', async () => {
  expect(await read(`scope_id,deposit_url,Remarks\n${SCOPE},${URL_A},Call first\n${SCOPE},${URL},`)).toEqual({
    rows: [{ line: 2, cells: { scope_id: SCOPE, deposit_url: URL_A } }],
    refused: [expect.objectContaining({ line: 3 })],
    ignored: ['Remarks'],
  });
});

test('a row that does not line up with the header is refused at the line where it starts', async () => {
  const { rows, refused } = await read(
    `${HEADER}\r\na,b,"two\r\nlines"\r\n${SCOPE},${URL},Café\r\n${SCOPE},https://hooks.merch`,
  );
  expect(rows).toMatchObject([{ line: 2 }]);
  expect(refused).toMatchObject([
    { line: 4, errors: [{ detail: expect.stringContaining('under no column') }] },
    { line: 5, errors: [{ detail: expect.stringContaining("2 of the header's 3 cells") }] },
  ]);
});

test.each([
  ['needs a header', () => `${SCOPE},${URL_A}`],
  ['no rows below', () => `${HEADER}\n,,\n`],
  ['"withdrawl_url" is unknown', () => `${HEADER},withdrawl_url\na,b,c,\na,b,c,${URL_A}`],
  ['"Status" is unknown', () => `${HEADER},Status\na,b,c,closed\na,b,c,Active`],
  ['"live" is unknown', () => `${HEADER},live\na,b,c,1\na,b,c,0`],
  ['"Label" appears twice', () => `${HEADER},Label\na,b,c,d`],
  ['Line 4: a double quote', () => `${HEADER}\na,b,c\n\na,"${URL_A},c\na,b,c`],
  ['"CSV UTF-8"', () => Buffer.from(`${HEADER}\na,b,Café`, 'latin1')],
  ['more than 50,000 rows', () => `${HEADER}${'\na,b,c'.repeat(50_001)}`],
  ['larger than 20 MiB', () => Buffer.alloc(20 * 2 ** 20 + 1, 'a')],
])('a whole file is refused with %s', async (cause, content) => {
  await expect(read(content())).rejects.toThrow(cause);
});
