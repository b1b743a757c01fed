import { checkUrlAmong, type UrlVerdict } from '../../contract/api/url-policy.ts';
import type { Host } from '../context.ts';
import { isWord } from '../words/say.ts';
import type { UrlChoice } from './draft.ts';

/** Chat and documents add characters that cannot be seen, such as a zero-width space. No URL or ID may hold one. */
export function withoutInvisibles(text: string): string {
  return text.replace(/\p{Default_Ignorable_Code_Point}/gu, '');
}

/** The URL policy without its list of public suffixes. The service checks that one before it asks for a step-up. */
export function judgeUrl(url: string): UrlVerdict {
  return checkUrlAmong(url, () => true);
}

/** The policy's own message is the most exact, so it is used unless the host has words for the rule. */
export function urlMessage({ say, words }: Host, { rule, detail }: { rule: string; detail: string }): string {
  const word = `url_${rule}`;
  return isWord(word) && words?.[word] ? say(word) : detail;
}

export function urlFault(host: Host, choice: UrlChoice): string {
  if (typeof choice !== 'string') return '';
  if (choice === '') return host.say('urlMissing');
  const verdict = judgeUrl(choice);
  return verdict.ok ? '' : urlMessage(host, verdict);
}
