import { CHINESE } from '../../lib/words/chinese.ts';
import { ENGLISH, type Words } from '../../lib/words/english.ts';

/** Whichever of the two languages the browser ranks higher, and English if it names neither. */
export function wordsFor(acceptLanguage = ''): Words {
  const [best] = [...acceptLanguage.toLowerCase().matchAll(/(?:^|,)\s*(en|zh)\b[\w-]*\s*(?:;\s*q=([\d.]+))?/g)]
    .map(([, language, weight = '1']) => ({ language, weight: Number(weight) }))
    .filter(({ weight }) => weight > 0)
    .toSorted((a, b) => b.weight - a.weight);
  return best?.language === 'zh' ? CHINESE : ENGLISH;
}
