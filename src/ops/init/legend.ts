/** What a status column's values mean, from its comment, its ENUM, or the values' own words. */
import type { Field } from './fields.ts';

export type Meaning = 'unpaid' | 'cancelled' | 'paid';

const PAIR =
  /(?<![\w.])(-?\d+|[a-z][\w-]*?(?=\s*(?:[-=]>|[:：=])))\s*(?:[-=]+>|[-—:：=.、为]|表示)?\s*[[【(（]?([^\d\s,，;；、|/()（）[\]【】:：=>-](?:(?![a-z][\w-]*\s*[:：=]|-\d)[^\d,，;；、|/()（）[\]【】\n]){0,30})/giu;
const LABEL_FIRST = /([^\d\s,，;；、|/()（）:：=]+)\s*(?:[(（](-?\d+)[)）]|=\s*(-?\d+))/gu;

/** Labels by value. Comments look like `0->待付款；1->待发货`, `1 = new, 2 = paid` or `待付款(0) 已付款(1)`. */
export function legendOf(field: Field, seen: string[]): Map<string, string> {
  const numeric = !/char$|^enum$/.test(field.type) || (seen.length > 0 && seen.every((value) => /^-?\d+$/.test(value)));
  const values = [...field.members, ...seen];
  const legend = new Map(values.filter((value) => !/^-?\d*$/.test(value)).map((value) => [value, value]));

  const labelFirst = [...field.comment.matchAll(LABEL_FIRST)].map(([, label, a, b]) => [a ?? b, label]);
  const valueFirst = [...field.comment.matchAll(PAIR)].map(([, value, label]) => [value, label]);
  for (const [value = '', label = ''] of labelFirst.length > 1 ? labelFirst : valueFirst) {
    if (/^-?\d+$/.test(value) || (!numeric && field.type !== 'enum')) legend.set(value, label.trim());
  }
  return legend;
}

const MEANINGS: [Meaning | undefined, RegExp][] = [
  [undefined, /退|售后|申请|部分|未取消|取消中|未完成|incomplete|refund|return|partial|request/i],
  ['cancelled', /取消|关闭|超时|过期|cancel|clos(e|ed)$|expire|time.?out/i],
  [
    'unpaid',
    /[待未](买家)?(付|支付)|un.?paid|not.?(paid|pay)|no.?pay|(wait|pending).*pay|pay.*pending|^(wc-)?(pending|new|created)$/i,
  ],
  [
    'paid',
    /已(付|支付)|(支付|付款|交易)成功|[待已未](发货|收货|评价)|完成|paid|processing|shipped|delivered|complete/i,
  ],
];

export function valuesMeaning(legend: Map<string, string>, wanted: Meaning): string[] {
  return [...legend]
    .filter(([, label]) => MEANINGS.find(([, pattern]) => pattern.test(label))?.[0] === wanted)
    .map(([value]) => value);
}

/** The one value for a cancellation by timeout. Of several, only one that says so will do. */
export function timeoutValue(legend: Map<string, string>): string | undefined {
  const all = valuesMeaning(legend, 'cancelled');
  const labelled = (pattern: RegExp): string[] => all.filter((value) => pattern.test(legend.get(value) ?? ''));
  const choices = [
    labelled(/超时|过期|系统|自动|expire|time.?out|system|auto/i),
    labelled(/^(?!.*(用户|买家|user|buyer))/i),
  ];
  return choices.find((values) => values.length === 1)?.[0];
}
