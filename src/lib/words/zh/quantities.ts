import { number, roughDuration } from '../../wording.ts';

export const duration = (ms: number): string => roughDuration(ms, ['天', '小时', '分钟', '秒', '毫秒']);
export const orders = (count: number): string => `${number(count)} 个订单`;
