// The person's own changes, and those that others have saved meanwhile.
import type { VNode } from 'preact';
import { useHost } from '../context.ts';
import { Button, Live, Notice } from '../widgets.tsx';
import { changesOf, type FieldName, settingOf } from '../words/phrases.ts';
import type { Say } from '../words/say.ts';
import { type Draft, draftOf, type Settings, type Work } from './draft.ts';
import { judgeUrl } from './urls.ts';

function editInWords(say: Say, value: Draft[FieldName] | undefined): string {
  if (typeof value === 'boolean') return say(value ? 'enabled' : 'disabled');
  if (typeof value === 'string') return value || say('empty');
  return say(value ? 'savedUrl' : 'sameAsDeposits');
}

function hasPath(value: Draft[FieldName]): boolean {
  const verdict = typeof value === 'string' ? judgeUrl(value) : undefined;
  return Boolean(verdict?.ok && verdict.hasPath);
}

/** Each field that a save would change, or every field of a new endpoint. */
export function ChangeList({ draft, base }: { draft: Draft; base: Settings | undefined }): VNode {
  const { say } = useHost();
  const unchanged = draftOf(base);
  const names = (Object.keys(draft) as FieldName[]).filter(
    (name) => !base || JSON.stringify(draft[name]) !== JSON.stringify(unchanged[name]),
  );
  return (
    <>
      {base && (
        <p>
          <bdi>{base.label}</bdi>
        </p>
      )}
      <dl class="changes">
        {names.map((name) => (
          <div key={name}>
            <dt>{say(`field_${name}`)}</dt>
            <dd>
              <bdi>{editInWords(say, draft[name])}</bdi>
              {base && <small>{say.around('was', { value: <bdi>{settingOf(say, base, name)}</bdi> })}</small>}
            </dd>
          </div>
        ))}
      </dl>
      {names.some((name) => hasPath(draft[name])) && <p>{say('pathsAreHidden')}</p>}
    </>
  );
}

/** Says what has been saved since the form was opened, and asks whose value wins where both changed a field. */
export function NewerVersion({ work, onChoose }: { work: Work; onChoose(values: Partial<Draft>): void }): VNode {
  const { say } = useHost();
  const { base, edits, clashes, theirs, own } = work;
  return (
    <Live>
      {own && (
        <Notice tone="good" title={say('ownSaveTitle', { version: own.version })}>
          {say('ownSaveText')}
        </Notice>
      )}
      {theirs.length > 0 && (
        <Notice tone="warn" title={say('theirSaveTitle', { version: theirs.at(-1)?.version })}>
          {say('theirSaveText', { changes: theirs.flatMap((revision) => changesOf(say, revision)).join('; ') })}
        </Notice>
      )}
      {base &&
        clashes.map((name) => (
          <fieldset key={name} class="clash" tabIndex={-1}>
            <legend>{say('clash', { field: say(`field_${name}`) })}</legend>
            <Button onClick={() => onChoose({ [name]: draftOf(base)[name] })}>
              <small>{say('keepTheirs')}</small> <bdi>{settingOf(say, base, name)}</bdi>
            </Button>
            <Button onClick={() => onChoose({ [name]: edits[name] })}>
              <small>{say('useMine')}</small> <bdi>{editInWords(say, edits[name])}</bdi>
            </Button>
          </fieldset>
        ))}
    </Live>
  );
}
