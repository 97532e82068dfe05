import type * as en from '../en/refusals.ts';
import { duration } from './quantities.ts';

export const REFUSALS: typeof en.REFUSALS = {
  'no order by this name': ({ text }) => `没有 ID 或订单号为 ${text} 的订单。`,
  'not waiting for payment': ({ orderId }) => `订单 ${orderId} 不在等待支付，无法修改时间。`,
  'being changed': ({ orderId }) => `订单 ${orderId} 正在被取消或修改，请稍后再看。`,
  'no such extension': ({ orderId }) => `订单 ${orderId} 没有可以撤销的延长。`,
  'no late payment': ({ orderId }) => `订单 ${orderId} 没有待处理的迟到支付。`,
  'nothing to approve': ({ orderId }) => `订单 ${orderId} 没有等待批准的 onLatePayment 步骤。`,
  'step is running': ({ orderId }) => `订单 ${orderId} 有步骤正在执行，请稍后再看。`,
  'refund has begun': ({ orderId }) => `支付渠道已受理订单 ${orderId} 的退款，不能再标记为已履约。请勿发货。`,
  'not a duration': ({ text }) => `${text} 不是有效的时长。请写数字和单位，如 30分钟 或 2小时。`,
  'duration out of range': ({ text, most }) => `${text}：时长必须大于零，且不超过 ${duration(most)}。`,
};
