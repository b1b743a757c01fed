/** Finds the statements of the schema's PL/pgSQL functions, and puts a call of `public.trip` before any of them. */

const TOKEN = /--.*|'(?:[^']|'')*'|\w+|;/g;

/** For each word that begins something other than a plain statement, the word that ends it. */
const ENDS_WITH = {
  declare: 'begin',
  begin: 'begin',
  loop: 'loop',
  else: 'else',
  exception: 'exception',
  if: 'then',
  elsif: 'then',
  when: 'then',
  for: 'loop',
  foreach: 'loop',
  while: 'loop',
};
// Nothing can be put before these, since they continue a statement that has begun.
const CONTINUATIONS = ['declare', 'begin', 'else', 'elsif', 'when', 'exception', 'end'];

function offsetsOfStatements(body) {
  const offsets = [];
  let endsWith = null;
  let openCases = 0;
  for (const { 0: token, index } of body.matchAll(TOKEN)) {
    if (token.startsWith('--')) continue;
    if (endsWith === null) {
      if (!CONTINUATIONS.includes(token)) offsets.push(index);
      endsWith = Object.hasOwn(ENDS_WITH, token) ? ENDS_WITH[token] : ';';
    } else if (token === 'case') openCases++;
    else if (token === 'end') openCases--;
    if (token === endsWith && openCases === 0) endsWith = null;
  }
  return offsets;
}

/** A function written in plain SQL is one statement, and fails as the statement that calls it. */
export async function readStatements(sql) {
  const routines = await sql(`
    select proname as name, prosrc as body, pg_get_functiondef(p.oid) as definition
    from pg_proc p join pg_language l on l.oid = prolang
    where pronamespace = 'webhooks'::regnamespace and lanname = 'plpgsql' order by p.oid`);
  return routines
    .flatMap((routine) => offsetsOfStatements(routine.body).map((offset) => ({ routine, offset })))
    .map(({ routine, offset }, number) => {
      const firstLine = routine.body.slice(offset).split('\n')[0];
      return { routine, offset, number, name: `${routine.name}: ${firstLine}` };
    });
}

const routinesOf = (statements) => [...new Set(statements.map(({ routine }) => routine))];
const script = (definitions) => ['set local search_path = webhooks', ...definitions].join(';');

export function withTrips(statements) {
  return script(
    routinesOf(statements).map((routine) => {
      let { body } = routine;
      for (const { offset, number } of statements.filter((each) => each.routine === routine).reverse()) {
        // Unlike `perform`, an `if` leaves `found` as it was.
        body = `${body.slice(0, offset)}if public.trip(${number}) then end if; ${body.slice(offset)}`;
      }
      return routine.definition.replace(routine.body, () => body);
    }),
  );
}

export function withoutTrips(statements) {
  return script(routinesOf(statements).map(({ definition }) => definition));
}
