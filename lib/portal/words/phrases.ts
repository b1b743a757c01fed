// What the service's answers mean, in a merchant's words.
import { type Attempt, BackOfficeError, type Revision, type RouteSummary } from '../../client/back-office.ts';
import { ROUTES, type Route } from '../../contract/delivery.ts';
import { isWord, type Say, type Word } from './say.ts';

export type { Route };
export type FieldName = 'label' | `${Route}_url` | 'enabled';

/** The service's own messages are written for programmers, so an error is told by its code. */
export function causeOf(say: Say, error: unknown): string {
  if (!(error instanceof BackOfficeError)) return say('error_other');
  const { code, status, errors } = error;
  // A gateway that answers in the service's place gives no code, or one of its own.
  if (status !== undefined && status > 500) return say('error_unavailable');
  if (code === 'no_answer' && !navigator.onLine) return say('error_offline');
  const word = `error_${code === 'no_answer' && status === 500 ? 'other' : code}`;
  return isWord(word) ? say(word) : errors.map(({ detail }) => detail).join(' ') || say('error_other');
}

export function outcomeOf(say: Say, { failure, http_status }: Attempt): string {
  const outcome = say(failure ? `failure_${failure}` : 'accepted');
  return http_status ? say('withStatus', { outcome, status: String(http_status) }) : outcome;
}

const STATUS_ADVICE: Record<number, Word> = {
  401: 'advice_401',
  403: 'advice_401',
  404: 'advice_404',
  405: 'advice_404',
  410: 'advice_410',
  429: 'advice_429',
};

export function adviceOn(say: Say, { failure, http_status }: Attempt): string {
  if (!failure) return '';
  const status = http_status ?? 0;
  return say(STATUS_ADVICE[status] ?? (status >= 500 ? 'advice_500' : `advice_${failure}`));
}

export function addressOf({ host, has_path }: RouteSummary): string {
  return has_path ? `${host}/…` : host;
}

/** One saved field, as far as it may be shown. */
export function settingOf(say: Say, saved: Pick<Revision, 'label' | 'enabled' | 'routes'>, name: FieldName): string {
  if (name === 'label') return saved.label;
  if (name === 'enabled') return say(saved.enabled ? 'enabled' : 'disabled');
  const route = saved.routes[name.replace('_url', '') as Route];
  return route.fallback ? say('sameAsDeposits') : addressOf(route);
}

/** What a revision did, as one phrase for each field. */
export function changesOf(say: Say, revision: Revision): string[] {
  const { version, label, enabled, routes, changed } = revision;
  const urlPhrase = (word: Word, route: Route): string =>
    say(word, { field: say(`field_${route}_url`), address: addressOf(routes[route]) });
  if (version === 1) {
    const urls = ROUTES.filter((route) => !routes[route].fallback).map((route) => urlPhrase('urlSetTo', route));
    return [say('addedAs', { label }), ...urls, ...(enabled ? [] : [say('disabled')])];
  }
  if (changed.length === 0) return [say('savedUnchanged')];
  return changed.map((name) => {
    if (name === 'label') return say('renamedTo', { label });
    if (name === 'enabled') return settingOf(say, revision, name);
    if (name === 'api_version') return say('apiVersionChangedTo', { version: revision.api_version });
    const route = name.replace('_url', '') as Route;
    return urlPhrase(routes[route].fallback ? 'urlFallsBack' : 'urlChangedTo', route);
  });
}

/** Other programs may save with codes of their own, such as NEW_PAYOUT_SERVER. */
export function reasonOf(say: Say, code: string): string {
  const word = `reason_${code}`;
  return isWord(word) ? say(word) : code.charAt(0) + code.slice(1).toLowerCase().replaceAll('_', ' ');
}
