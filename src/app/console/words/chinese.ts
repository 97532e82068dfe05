import { CHINESE as CATALOGUE } from '../../../lib/words/chinese.ts';
import { summary } from './chinese-verdicts.ts';
import type { Words } from './english.ts';

export const CHINESE: Words = { ...CATALOGUE, order: { ...CATALOGUE.order, summary } };
