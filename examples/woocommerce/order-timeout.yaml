# WooCommerce with its own order tables (HPOS) and the prefix wp_. Read README.md beside this file first.
orders:
  table: wp_wc_orders
  id: id
  unpaid: |
    status = 'wc-pending' AND type = 'shop_order' AND EXISTS (
      SELECT 1 FROM wp_wc_order_operational_data d
      WHERE d.order_id = wp_wc_orders.id AND d.created_via IN ('checkout', 'store-api'))
  paid: status IN ('wc-processing', 'wc-completed')
  cancelled: status = 'wc-cancelled'
  cancelVia:
    url: ${SHOP_URL}/wp-json/order-timeout/v1/expired
    secret: ${HOOK_SECRET}
  timeoutFrom: date_updated_gmt
  # No row means never: WooCommerce cancels nothing below one minute, or while it does not manage stock.
  timeout:
    unit: minutes
    sql: |
      SELECT option_value FROM wp_options
      WHERE option_name = 'woocommerce_hold_stock_minutes' AND option_value >= 1
        AND (SELECT option_value FROM wp_options WHERE option_name = 'woocommerce_manage_stock') = 'yes'
  timezone: UTC
