/** For each resource, all that CloudFormation finishes before it: what it refers to or depends on, at any remove. */
function predecessorsIn({ Resources }) {
  const known = new Map();
  function before(id) {
    if (known.get(id) === null) throw new Error(`${id} waits for itself`);
    if (!known.has(id)) {
      known.set(id, null);
      const { Properties = {}, DependsOn = [] } = Resources[id];
      const named = JSON.stringify(Properties).match(/(?<="Ref":"|"Fn::GetAtt":\[")\w+/g) ?? [];
      const direct = [...named, ...DependsOn].filter((other) => other in Resources);
      known.set(id, new Set(direct.flatMap((other) => [other, ...before(other)])));
    }
    return known.get(id);
  }
  const run = Object.keys(Resources).find((id) => Resources[id].Type === 'Custom::WebhooksMigration');
  return { before, run, others: Object.keys(Resources).filter((id) => id !== run) };
}

export function afterMigration(template) {
  const { before, run, others } = predecessorsIn(template);
  return others.filter((id) => before(id).has(run));
}

/** The resources that CloudFormation could change while the migration runs. */
export function unorderedWithMigration(template) {
  const { before, run, others } = predecessorsIn(template);
  return others.filter((id) => !before(id).has(run) && !before(run).has(id));
}
