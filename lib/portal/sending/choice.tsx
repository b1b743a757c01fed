// Which events to resend, when the person chooses.
import type { VNode } from 'preact';
import { useHost } from '../context.ts';
import { Checkbox, Field, Select } from '../widgets.tsx';

export interface Choice {
  kind: 'missed' | 'period';
  date: string;
  time: string;
  /** A time field that is half filled in has no value, just like an empty one. */
  isTimeUnfinished: boolean;
  include_pending: boolean;
}

export const FIRST_CHOICE: Choice = {
  kind: 'missed',
  date: '',
  time: '',
  isTimeUnfinished: false,
  include_pending: false,
};

/** A date alone means the start of that day, in the person's time zone. */
export function sinceOf({ date, time }: Choice): Date {
  return new Date(`${date}T${time || '00:00'}`);
}

export function faultOf(choice: Choice): 'dateMissing' | 'timeUnfinished' | 'dateInFuture' | undefined {
  if (choice.kind === 'missed') return undefined;
  // While its year is being typed, a date field passes through the years 2, 20 and 202.
  if (choice.date < '1000') return 'dateMissing';
  if (choice.isTimeUnfinished) return 'timeUnfinished';
  return sinceOf(choice).getTime() <= Date.now() ? undefined : 'dateInFuture';
}

interface Props {
  choice: Choice;
  /** An unfinished field is pointed out only once the person has tried to go on. */
  wasSubmitted: boolean;
  onChange(changes: Partial<Choice>): void;
}

export function ChoiceFields({ choice, wasSubmitted, onChange }: Props): VNode {
  const { say } = useHost();
  const found = faultOf(choice);
  const fault = wasSubmitted || found === 'dateInFuture' ? found : undefined;
  const readTime = ({ currentTarget: input }: { currentTarget: HTMLInputElement }): void =>
    onChange({ time: input.value, isTimeUnfinished: input.validity.badInput });

  return (
    <>
      <Field label={say('whichEvents')} hint={say(`hint_${choice.kind}`)}>
        {(control) => (
          <Select<Choice['kind']>
            {...control}
            value={choice.kind}
            choices={[
              ['missed', say('choice_missed')],
              ['period', say('choice_period')],
            ]}
            onChoose={(kind) => onChange({ kind })}
          />
        )}
      </Field>
      <div class="pair" hidden={choice.kind !== 'period'}>
        <Field
          label={say('sinceDate')}
          hint={say('sinceDateHint')}
          error={fault && fault !== 'timeUnfinished' ? say(fault) : ''}
        >
          {(control) => (
            <input {...control} type="date" onInput={(event) => onChange({ date: event.currentTarget.value })} />
          )}
        </Field>
        <Field
          label={say('sinceTime')}
          hint={say('sinceTimeHint')}
          error={fault === 'timeUnfinished' ? say(fault) : ''}
        >
          {/* Typing half a time fires no input event. */}
          {(control) => <input {...control} type="time" onInput={readTime} onKeyUp={readTime} />}
        </Field>
      </div>
      <Checkbox
        label={say('includeWaiting')}
        hint={say('includeWaitingHint')}
        checked={choice.include_pending}
        onChange={(include_pending) => onChange({ include_pending })}
      />
    </>
  );
}
