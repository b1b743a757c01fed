import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { FieldError } from '../../client/back-office.ts';
import { ROUTES } from '../../contract/delivery.ts';
import { type Host, useHost } from '../context.ts';
import { Checkbox, Field } from '../widgets.tsx';
import type { FieldName } from '../words/phrases.ts';
import { isWord } from '../words/say.ts';
import type { Draft, Settings } from './draft.ts';
import { UrlField } from './url-field.tsx';
import { urlFault, urlMessage } from './urls.ts';

export type Faults = Partial<Record<FieldName, string>>;

/** What can be told without asking the service. */
export function faultsOf(host: Host, draft: Draft): Faults {
  const faults: Faults = { label: draft.label ? '' : host.say('labelMissing') };
  for (const route of ROUTES) faults[`${route}_url`] = urlFault(host, draft[`${route}_url`]);
  return faults;
}

/** What the service refused, by field. */
export function faultsIn(host: Host, errors: FieldError[]): Faults {
  const entries = errors.map((error) => {
    const name = error.pointer.slice(1);
    const word = `${name}_${error.rule}`;
    return [name, isWord(word) ? host.say(word) : urlMessage(host, error)];
  });
  return Object.fromEntries(entries);
}

interface Props {
  base: Settings | undefined;
  draft: Draft;
  faults: Faults;
  onEdit(values: Partial<Draft>): void;
}

export function EndpointFields({ base, draft, faults, onEdit }: Props): VNode {
  const { say } = useHost();
  // The draft's label is trimmed, so the spaces that are being typed are kept here.
  const [typed, setTyped] = useState('');

  function type(label: string): void {
    setTyped(label);
    onEdit({ label });
  }

  return (
    <>
      <Field label={say('field_label')} hint={say('labelHint')} error={faults.label}>
        {(control) => (
          <input
            {...control}
            autocomplete="off"
            value={typed.trim() === draft.label ? typed : draft.label}
            onInput={(event) => type(event.currentTarget.value)}
          />
        )}
      </Field>
      {ROUTES.map((route) => (
        <UrlField
          key={route}
          route={route}
          saved={base?.routes[route]}
          choice={draft[`${route}_url`]}
          error={faults[`${route}_url`]}
          onChange={(choice) => onEdit({ [`${route}_url`]: choice })}
        />
      ))}
      <Checkbox
        label={say('enabled')}
        hint={say('enabledHint')}
        error={faults.enabled}
        checked={draft.enabled}
        onChange={(enabled) => onEdit({ enabled })}
      />
    </>
  );
}
