import { CHINESE as CATALOGUE } from '../../../lib/words/chinese.ts';
import { translate } from './chinese-sentences.ts';
import { problem, summary } from './chinese-verdicts.ts';
import type { Words } from './english.ts';

export const CHINESE: Words = { ...CATALOGUE, own: translate, problem, order: { ...CATALOGUE.order, summary } };
