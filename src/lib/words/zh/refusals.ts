import type * as en from '../en/refusals.ts';
import { duration } from './quantities.ts';

export const REFUSALS: typeof en.REFUSALS = {
  'no order by this name': ({ text }) => `没有 ID 或订单号为 ${text} 的订单。`,
  'not waiting for payment': ({ orderId }) => `订单 ${orderId} 不在等待支付，无法修改时间。`,
  'being changed': ({ orderId }) => `订单 ${orderId} 正在被取消或修改，请稍后再看。`,
  'no such extension': ({ orderId }) => `订单 ${orderId} 没有可以撤销的延长。`,
  'duration out of range': ({ text, most }) => `${text}：时长必须大于零，且不超过 ${duration(most)}。`,
};
