import type { ComponentChild } from 'preact';
import type { PortalOptions } from '../options.ts';
import { ENGLISH, type Words } from './english.ts';

export type Word = keyof Words;

/** `count` chooses the plural form. With `capped`, it is shown as "10,000+". */
type Values<Value> = { count?: number; capped?: boolean } & Record<string, Value | number | boolean | undefined>;

/** Puts a phrase into the host's language. Neither a phrase nor a value is ever read as markup. */
export interface Say {
  (word: Word, values?: Values<string>): string;
  /** For values that are elements. */
  around(word: Word, values: Values<ComponentChild>): ComponentChild[];
  number(count: number, capped?: boolean): string;
  time(instant: string): string;
  duration(ms: number): string;
}

export function isWord(name: string): name is Word {
  return Object.hasOwn(ENGLISH, name);
}

export function createSay({ words = {}, locale: given }: Pick<PortalOptions, 'words' | 'locale'>): Say {
  // Servers often write a locale as de_CH, which Intl refuses.
  const locale = given?.replaceAll('_', '-') || undefined;
  const numbers = new Intl.NumberFormat(locale);
  const times = new Intl.DateTimeFormat(locale, { dateStyle: 'medium', timeStyle: 'medium' });
  const durations = new Intl.NumberFormat(locale, { style: 'unit', unit: 'millisecond' });
  const plurals = { host: new Intl.PluralRules(locale), english: new Intl.PluralRules('en') };
  const number = (count: number, capped = false): string => numbers.format(count) + (capped ? '+' : '');

  function around(word: Word, values: Values<ComponentChild> = {}): ComponentChild[] {
    const { count = 0, capped } = values;
    const phrase = words[word] ?? ENGLISH[word];
    const form = plurals[words[word] ? 'host' : 'english'].select(count);
    const text = typeof phrase === 'string' ? phrase : (phrase[form] ?? phrase.other);
    // Splitting at a group leaves the placeholders' names at the odd places.
    return text.split(/\{(\w+)\}/).map((part, index) => {
      if (index % 2 === 0) return part;
      const value = values[part] ?? `{${part}}`;
      return typeof value === 'number' ? number(value, part === 'count' && capped) : value;
    });
  }

  return Object.assign((word: Word, values?: Values<string>) => around(word, values).join(''), {
    around,
    number,
    time: (instant: string) => times.format(new Date(instant)),
    duration: durations.format,
  });
}
