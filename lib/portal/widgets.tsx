import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { BackOfficeError } from '../client/back-office.ts';
import { useHost } from './context.ts';
import { causeOf } from './words/phrases.ts';

export type Tone = 'good' | 'warn' | 'bad' | 'plain';

export interface Parent {
  children?: ComponentChildren;
}

const RING = 'M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z';
const ICONS: Record<Tone, string> = {
  good: `${RING}M5.5 8.2l1.8 1.8 3.2-3.6`,
  warn: 'M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.01',
  bad: `${RING}M8 5v3.5M8 11v.01`,
  plain: `${RING}M8 7.5V11M8 5v.01`,
};

export function Badge({ tone, children }: Parent & { tone: Tone }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Time({ of }: { of: string }): VNode {
  return <time dateTime={of}>{useHost().say.time(of)}</time>;
}

/** The host's name for a person, or their id while there is none. */
export function Person({ id }: { id: string }): VNode {
  const { names, nameOf } = useHost();
  const [name, setName] = useState<string>();
  useLayoutEffect(() => {
    const asked = names.get(id) ?? (async () => nameOf?.(id))().catch(() => undefined);
    if (nameOf) names.set(id, asked);
    void asked.then(setName);
  }, [id, nameOf]);
  return <bdi>{name || id}</bdi>;
}

export function Button(
  props: Parent & { onClick(): void; class?: string; disabled?: boolean; 'aria-expanded'?: boolean },
): VNode {
  return <button type="button" {...props} />;
}

/** It opens a new tab, so that an open form is kept. Without an address there is no link. */
export function Link({ href, children }: Parent & { href: string | undefined }): VNode | null {
  if (!href) return null;
  return (
    <a class="button" href={href} target="_blank" rel="noopener">
      {children}
    </a>
  );
}

export function Notice(props: Parent & { tone: Tone; title: string; action?: ComponentChildren }): VNode {
  return (
    <div class={`notice ${props.tone}`}>
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <path d={ICONS[props.tone]} />
      </svg>
      <div>
        <strong>{props.title}</strong>
        {props.children && <p>{props.children}</p>}
      </div>
      {props.action}
    </div>
  );
}

export function ErrorNotice({ title, error }: { title: string; error: unknown }): VNode {
  const { say } = useHost();
  const reference = error instanceof BackOfficeError && (error.status ?? 0) >= 500 && error.correlationId;
  return (
    <Notice tone="bad" title={title}>
      {causeOf(say, error)}
      {/* Each failed poll has a new reference, and a screen reader should not announce every one. */}
      {reference && <small aria-live="off">{say('reference', { reference })}</small>}
    </Notice>
  );
}

/**
 * Takes the focus when it appears, which also scrolls it into view and has a screen reader say it. Use it only for
 * the answer to something that the person just did. News from elsewhere goes in `Live`, so that typing goes on.
 */
export function Spotlight({ children }: Parent): VNode {
  const element = useRef<HTMLDivElement>(null);
  // A dialog that is opening or closing moves the focus too, and this must come after it.
  useLayoutEffect(() => queueMicrotask(() => element.current?.focus()), []);
  return (
    <div ref={element} class="stack" tabIndex={-1}>
      {children}
    </div>
  );
}

/** A screen reader announces what appears here. */
export function Live({ children }: Parent): VNode {
  return (
    <div class="stack live" role="status">
      {children}
    </div>
  );
}

interface SelectProps<Value> {
  value: Value;
  choices: [Value, string][];
  onChoose(value: Value): void;
  'aria-label'?: string;
}

export function Select<Value extends string>({ choices, onChoose, ...props }: SelectProps<Value>): VNode {
  return (
    <span class="select">
      <select {...props} onChange={(event) => onChoose(event.currentTarget.value as Value)}>
        {choices.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </span>
  );
}

interface FieldProps {
  label: string;
  hint?: string;
  error?: string;
  class?: string;
  /** Gets the attributes that tie the control to its label and its hint. */
  children(control: { id: string; 'aria-describedby': string; 'aria-invalid'?: true }): ComponentChildren;
}

export function Field({ label, hint, error, class: kind = '', children }: FieldProps): VNode {
  const id = useId();
  return (
    <div class={`field ${kind}`}>
      <label for={id}>{label}</label>
      {children({ id, 'aria-describedby': `${id}-note`, 'aria-invalid': error ? true : undefined })}
      <p id={`${id}-note`} class={error ? 'hint error' : 'hint'} aria-live="polite">
        {error || hint}
      </p>
    </div>
  );
}

export function Checkbox({
  checked,
  onChange,
  ...field
}: Omit<FieldProps, 'children'> & { checked: boolean; onChange(checked: boolean): void }): VNode {
  return (
    <Field {...field} class="check">
      {(control) => (
        <input
          {...control}
          type="checkbox"
          checked={checked}
          onChange={(event) => onChange(event.currentTarget.checked)}
        />
      )}
    </Field>
  );
}

export function Form({ onSubmit, ...props }: Parent & { onSubmit(): void; hidden?: boolean }): VNode {
  function submit(event: Event): void {
    event.preventDefault();
    onSubmit();
  }
  return <form class="stack" noValidate onSubmit={submit} {...props} />;
}
