import type { Endpoint, EndpointChange, Revision } from '../../client/back-office.ts';
import type { FieldName, Route } from '../words/phrases.ts';

export type Draft = Omit<EndpointChange, 'id' | 'version' | 'reason_code'>;
export type UrlChoice = Draft['withdrawal_url'];
export type Settings = Pick<Endpoint, 'version' | 'label' | 'enabled' | 'routes'>;

/** The state of the form. */
export interface Work {
  /** The version that the form shows. A new endpoint has none. */
  base?: Settings;
  /** Only values that differ from `base`, so a field that was changed and changed back overwrites nothing. */
  edits: Partial<Draft>;
  /** Edited fields that someone else has changed too. The person must choose for each before saving. */
  clashes: FieldName[];
  /** What others have saved since the form was opened, oldest first. */
  theirs: Revision[];
  /** The draft of each save that was tried, by its correlation id. Its answer may have been lost. */
  tried: Record<string, Draft>;
  /** The newest revision that one of those saves turned out to have made. */
  own?: Revision;
}

/** The draft that changes nothing. */
export function draftOf(settings: Settings | undefined): Draft {
  const urlOf = (route: Route): UrlChoice => (settings && !settings.routes[route].fallback ? { keep: true } : null);
  return {
    label: settings?.label ?? '',
    deposit_url: urlOf('deposit') ?? '',
    withdrawal_url: urlOf('withdrawal'),
    account_url: urlOf('account'),
    enabled: settings?.enabled ?? true,
  };
}

/** Pasted text often brings a space or a line break with it. */
function trimmed(fields: Partial<Draft>): Partial<Draft> {
  const entries = Object.entries(fields).map(([name, value]) => [
    name,
    typeof value === 'string' ? value.trim() : value,
  ]);
  return Object.fromEntries(entries);
}

function differences(edits: Partial<Draft>, from: Partial<Draft>): Partial<Draft> {
  const differs = ([name, value]: [string, unknown]): boolean =>
    JSON.stringify(value) !== JSON.stringify(from[name as FieldName]);
  return Object.fromEntries(Object.entries(trimmed(edits)).filter(differs));
}

/** Setting a field also settles a clash in it. */
export function edit(work: Work, values: Partial<Draft>): Work {
  return {
    ...work,
    edits: differences({ ...work.edits, ...values }, draftOf(work.base)),
    clashes: work.clashes.filter((name) => !(name in values)),
  };
}

/** Moves the form on to a newer revision, and keeps the person's edits. */
export function rebase(work: Work, revision: Revision): Work {
  if (revision.version <= (work.base?.version ?? 0)) return work;
  const saved = work.tried[revision.correlation_id];
  // If the person made this revision, their edits are now what they have changed since, even back to an old value.
  const wanted = saved ? differences({ ...draftOf(work.base), ...work.edits }, saved) : work.edits;
  const edits = differences(wanted, draftOf(revision));
  if (saved) return { ...work, base: revision, edits, own: revision };

  const changed: string[] = [...work.clashes, ...revision.changed];
  const clashes = (Object.keys(edits) as FieldName[]).filter((name) => changed.includes(name));
  return { ...work, base: revision, edits, clashes, theirs: [...work.theirs, revision] };
}
