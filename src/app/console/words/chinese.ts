import { CHINESE as CATALOGUE } from '../../../lib/words/chinese.ts';
import { translate } from './chinese-sentences.ts';
import { summary } from './chinese-verdicts.ts';
import type { Words } from './english.ts';

export const CHINESE: Words = { ...CATALOGUE, own: translate, order: { ...CATALOGUE.order, summary } };
