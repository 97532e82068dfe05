/** Each test lists every change to the shop's tables, so a row that it does not name is shown to be untouched. */
import { expect, test } from 'vitest';
import { until } from '../support/until.ts';
import { justNow, startRecipe } from './recipe.ts';

const unixNow = expect.toSatisfy((seconds) => Math.abs(seconds - Date.now() / 1000) < 60);

test('mall: closes the order, unlocks stock, frees one coupon, returns points and evicts the member', async (t) => {
  const shop = await startRecipe(t, 'mall');
  const { alipay } = await shop.closeTrades();
  const trades = [alipay.open('M0001'), alipay.open('M0003')];
  await shop.redis.mset('mall:ums:member:buyer1', 'cached', 'mall:ums:member:buyer2', 'cached');

  await shop.run(2);

  expect(await shop.changes()).toEqual({
    oms_order: [
      { id: 1, status: 4 },
      { id: 2, status: 4 },
    ],
    pms_sku_stock: [
      { id: 1, lock_stock: 3 },
      { id: 2, lock_stock: 0 },
    ],
    sms_coupon_history: [{ id: 1, use_status: 0, use_time: justNow(8) }],
    ums_member: [{ id: 1, integration: 700 }],
  });
  expect(await shop.redis.mget('mall:ums:member:buyer1', 'mall:ums:member:buyer2')).toEqual([null, 'cached']);
  expect(trades).toMatchObject([{ state: 'closed' }, { state: 'open' }]);
});

test.for([2, -24])('mall: an order that would unlock 3 of %i stays whole, as a dead letter', async (locked, t) => {
  const shop = await startRecipe(t, 'mall');
  await shop.query(`UPDATE pms_sku_stock SET lock_stock = ${locked} WHERE id = 2`);

  await shop.run(2);

  expect(await shop.changes()).toEqual({
    oms_order: [{ id: 2, status: 4 }],
    pms_sku_stock: [{ id: 1, lock_stock: 5 }],
  });
  expect(await shop.query("SELECT order_id, error FROM order_timeout_journal WHERE state = 'dead'")).toEqual([
    { order_id: '1', error: expect.stringContaining('"row":"pms_sku_stock 2","amount":"3"') },
  ]);
});

test('litemall: cancels, and returns the stock and coupons that are not deleted', async (t) => {
  const shop = await startRecipe(t, 'litemall');
  const { wechat } = await shop.closeTrades();
  const trades = [wechat.open('L0001'), wechat.open('L0003')];

  await shop.run(2);

  const now = justNow(8);
  expect(await shop.changes()).toEqual({
    litemall_order: [1, 2].map((id) => ({ id, order_status: 103, end_time: now, update_time: now })),
    litemall_goods_product: [
      { id: 1, number: 106, update_time: now },
      { id: 2, number: 53, update_time: now },
    ],
    litemall_coupon_user: [{ id: 1, status: 0, update_time: now }],
  });
  expect(trades).toMatchObject([{ state: 'closed' }, { state: 'open' }]);
});

test('yudao: returns stock, coupons and points of plain orders, with a running balance and a log', async (t) => {
  const shop = await startRecipe(t, 'yudao');

  await shop.run(3);

  const id = expect.any(Number);
  const record = { id, user_id: 1, biz_type: 12, title: '订单积分抵扣（整单取消）', tenant_id: 1 };
  const content = '到期未支付，系统自动取消订单';
  const log = { id, user_id: 0, user_type: 0, before_status: 0, after_status: 40, operate_type: 41, content };
  expect(await shop.changes()).toEqual({
    trade_order: [1, 2, 3].map((order) => ({ id: order, status: 40, cancel_type: 10, cancel_time: justNow(8) })),
    product_sku: [
      { id: 11, stock: 106, sales_count: 24 },
      { id: 12, stock: 54, sales_count: 6 },
    ],
    product_spu: [{ id: 1, stock: 160, sales_count: 30 }],
    promotion_coupon: [
      { id: 1, status: 1 },
      { id: 2, status: 3 },
    ],
    member_user: [{ id: 1, point: 630 }],
    member_point_record: [
      { ...record, biz_id: '1', description: '订单取消，退还 100 积分', point: 100, total_point: 600 },
      { ...record, biz_id: '2', description: '订单取消，退还 30 积分', point: 30, total_point: 630 },
    ],
    trade_order_log: [
      { ...log, order_id: 1, tenant_id: 1 },
      { ...log, order_id: 2, tenant_id: 1 },
      { ...log, order_id: 3, tenant_id: 2 },
    ],
  });
});

test('yudao: leaves a flash sale to the shop, and names its tenant', async (t) => {
  const shop = await startRecipe(t, 'yudao');
  shop.shopCancelsWith('UPDATE trade_order SET status = 40, cancel_type = 10 WHERE id = :id AND status = 0');

  await shop.run(1, 'activities.yaml');

  expect(shop.calls()).toMatchObject([{ orderId: '9', fields: { no: 'Y0009', tenant_id: '1' } }]);
  expect(await shop.changes()).toEqual({ trade_order: [{ id: 9, status: 40, cancel_type: 10 }] });
});

test('CRMEB: deletes plain orders, and returns stock, coupon and points with a bill and a log', async (t) => {
  const shop = await startRecipe(t, 'crmeb');

  await shop.run(2);

  const mark = '订单未支付已超过系统预设时间';
  expect(await shop.changes()).toEqual({
    eb_store_order: [
      { id: 1, is_del: 1, mark, back_integral: '100.00' },
      { id: 2, is_del: 1, mark },
    ],
    eb_store_product: [{ id: 1, stock: 159, sales: 31 }],
    eb_store_product_attr_value: [
      { id: 1, stock: 106, sales: 24 },
      { id: 2, stock: 53, sales: 0 },
    ],
    eb_store_coupon_user: [{ id: 1, status: 0, use_time: 0 }],
    eb_user: [{ uid: 1, integral: 600 }],
    eb_user_bill: [
      {
        id: 1,
        uid: 1,
        link_id: '1',
        pm: 1,
        title: '商品退积分',
        category: 'integral',
        type: 'pay_product_integral_back',
        number: '100.00',
        balance: '600.00',
        mark: '订单退积分100积分到用户积分',
        add_time: unixNow,
      },
    ],
    eb_store_order_status: [
      { oid: 1, change_type: 'coupon_back', change_message: '商品退优惠券', change_time: unixNow },
      { oid: 1, change_type: 'integral_back', change_message: '商品退积分', change_time: unixNow },
      { oid: 2, change_type: 'integral_back', change_message: '商品退积分', change_time: unixNow },
    ],
  });
});

test('CRMEB: leaves activities to the shop, each after its own timeout or the common one', async (t) => {
  const shop = await startRecipe(t, 'crmeb');
  shop.shopCancelsWith('UPDATE eb_store_order SET is_del = 1 WHERE id = :id AND paid = 0');

  await shop.run(2, 'activities.yaml');

  expect(shop.calls()).toMatchObject([{ orderId: '9' }, { orderId: '10' }]);
  expect(await shop.changes()).toEqual({
    eb_store_order: [
      { id: 9, is_del: 1 },
      { id: 10, is_del: 1 },
    ],
  });
});

// Apart from the tests above, whose logs are in an order that a channel's answers would mix up.
test.for([
  ['yudao', 3, 'P0002', 'P0004'],
  ['crmeb', 2, 'C0001', 'C0003'],
] as const)('%s: closes the trades of the orders that it cancels', async ([name, cancelled, due, fresh], t) => {
  const shop = await startRecipe(t, name);
  const { wechat } = await shop.closeTrades();
  const trades = [wechat.open(due), wechat.open(fresh)];

  await shop.run(cancelled);

  expect(trades).toMatchObject([{ state: 'closed' }, { state: 'open' }]);
});

test('WooCommerce: asks the shop to cancel pending checkout orders, and changes nothing itself', async (t) => {
  const shop = await startRecipe(t, 'woocommerce');
  const { stripe } = await shop.closeTrades();
  const trades = [stripe.open('pi_1'), stripe.open('pi_3')];
  shop.shopCancelsWith(`
    UPDATE wp_wc_orders SET status = 'wc-cancelled', date_updated_gmt = UTC_TIMESTAMP() WHERE id = :id AND status = 'wc-pending';
    DELETE FROM wp_wc_reserved_stock WHERE order_id = :id`);

  await shop.run(2);

  expect(shop.calls()).toMatchObject([{ orderId: '1' }, { orderId: '2' }]);
  expect(await shop.changes()).toEqual({
    wp_wc_orders: [1, 2].map((id) => ({ id, status: 'wc-cancelled', date_updated_gmt: justNow(0) })),
    wp_wc_reserved_stock: [{ removed: 1 }, { removed: 2 }],
  });
  expect(trades).toMatchObject([{ state: 'closed' }, { state: 'open' }]);
});

test('WooCommerce: cancels nothing while the shop does not manage stock', async (t) => {
  const shop = await startRecipe(t, 'woocommerce');
  await shop.query("UPDATE wp_options SET option_value = 'no' WHERE option_name = 'woocommerce_manage_stock'");

  await shop.run(0);

  expect(shop.calls()).toEqual([]);
});

test('Vendure: asks the shop to cancel bank transfers, but no card, part payment or cart', async (t) => {
  const shop = await startRecipe(t, 'vendure');
  shop.shopCancelsWith(`
    UPDATE \`order\` SET state = 'Cancelled' WHERE id = :id AND state = 'PaymentAuthorized';
    UPDATE payment SET state = 'Cancelled' WHERE orderId = :id AND state = 'Authorized'`);

  await shop.run(2);

  expect(shop.calls()).toMatchObject([
    { orderId: '1', fields: { code: 'V0001' } },
    { orderId: '2', fields: { code: 'V0002' } },
  ]);
  expect(await shop.changes()).toEqual({
    order: [1, 2].map((id) => ({ id, state: 'Cancelled' })),
    payment: [1, 3].map((id) => ({ id, state: 'Cancelled' })),
  });
});

test.for(['yudao', 'crmeb'])('%s runs as one process', async (name, t) => {
  const shop = await startRecipe(t, name);

  await shop.runFolder();

  const cancelled = "SELECT COUNT(*) FROM order_timeout_journal WHERE name = 'orders' AND state = 'done'";
  await until('both mappings to act', async () => (await shop.value(cancelled)) > 0 && shop.calls().length > 0);
  expect(await shop.value('SELECT COUNT(DISTINCT id) FROM order_timeout_workers')).toBe(1);
});
