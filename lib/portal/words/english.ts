import { URL_RULES, type UrlRule } from '../../contract/api/url-policy.ts';
import { DIALOG_WORDS } from './english-dialogs.ts';
import { PAGE_WORDS } from './english-page.ts';

/**
 * Plain text with `{placeholders}`. One that has `{count}` may give a text for each plural form of its language.
 *
 * @example
 * const missedTitle: Phrase = { one: '{count} Ereignis fehlt', other: '{count} Ereignisse fehlen' };
 */
export type Phrase = string | ({ other: string } & Partial<Record<Intl.LDMLPluralRule, string>>);

const URL_WORDS = Object.fromEntries(Object.entries(URL_RULES).map(([rule, text]) => [`url_${rule}`, text])) as Record<
  `url_${UrlRule}`,
  string
>;

/**
 * Every phrase of the portal, by its name.
 *
 * @example
 * const words: Partial<Words> = { addEndpoint: 'Endpunkt hinzufügen' };
 */
export type Words = Record<keyof typeof PAGE_WORDS | keyof typeof DIALOG_WORDS | `url_${UrlRule}`, Phrase>;

/**
 * The phrases that the portal uses unless `words` replaces them. It is plain JSON.
 *
 * @example
 * writeFileSync('to-translate.json', JSON.stringify(ENGLISH, null, 2));
 */
export const ENGLISH: Words = { ...PAGE_WORDS, ...DIALOG_WORDS, ...URL_WORDS };
