import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RouteSummary } from '../../client/back-office.ts';
import { useHost } from '../context.ts';
import { Field, Select } from '../widgets.tsx';
import { addressOf, type Route } from '../words/phrases.ts';
import type { UrlChoice } from './draft.ts';
import { urlFault, withoutInvisibles } from './urls.ts';

type Mode = 'keep' | 'fallback' | 'enter';

interface Props {
  route: Route;
  saved: RouteSummary | undefined;
  choice: UrlChoice;
  error: string | undefined;
  onChange(choice: UrlChoice): void;
}

/** A saved URL is never shown again, so the choice is to keep it, to replace it or to fall back to the deposit URL. */
export function UrlField({ route, saved, choice, error, onChange }: Props): VNode {
  const host = useHost();
  const { say } = host;
  const [text, setText] = useState('');
  const label = say(`field_${route}_url`);
  const modes: [Mode, string][] = [['enter', say('enterUrl')]];
  if (route !== 'deposit') modes.unshift(['fallback', say('sameAsDeposits')]);
  if (saved && !saved.fallback) modes.unshift(['keep', say('keepUrl', { address: addressOf(saved) })]);
  const mode = typeof choice === 'string' ? 'enter' : choice ? 'keep' : 'fallback';
  // A host that is still being typed is not yet wrong.
  const isUnfinished =
    typeof choice === 'string' && ('https://'.startsWith(choice) || /^https:\/\/[a-z\d.-]*$/.test(choice));

  function choose(next: Mode): void {
    onChange({ enter: withoutInvisibles(text), keep: { keep: true } as const, fallback: null }[next]);
  }

  function type(next: string): void {
    setText(next);
    onChange(withoutInvisibles(next));
  }

  return (
    <Field label={label} error={error || (isUnfinished ? '' : urlFault(host, choice))}>
      {(control) => (
        <>
          {modes.length > 1 && (
            <Select aria-label={say('urlChoice', { field: label })} value={mode} choices={modes} onChoose={choose} />
          )}
          <input
            {...control}
            hidden={mode !== 'enter'}
            dir="ltr"
            inputMode="url"
            autocapitalize="off"
            autocomplete="off"
            spellcheck={false}
            placeholder="https://"
            value={text}
            onInput={(event) => type(event.currentTarget.value)}
          />
        </>
      )}
    </Field>
  );
}
