-- The part of WooCommerce's order tables (HPOS) that says which orders are due, and the stock that they hold.

CREATE TABLE wp_wc_orders (
  id BIGINT UNSIGNED PRIMARY KEY,
  type VARCHAR(20),
  status VARCHAR(20),
  date_created_gmt DATETIME,
  date_updated_gmt DATETIME,            -- the timeout counts from here, and every save moves it
  KEY (status), KEY (date_updated_gmt), KEY (date_created_gmt), KEY (type, status, date_created_gmt)
);
CREATE TABLE wp_wc_order_operational_data (
  id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY,
  order_id BIGINT UNSIGNED UNIQUE,
  created_via VARCHAR(100)
);
CREATE TABLE wp_wc_orders_meta (
  id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY,
  order_id BIGINT UNSIGNED,
  meta_key VARCHAR(255),
  meta_value TEXT,
  KEY (order_id)
);
CREATE TABLE wp_wc_reserved_stock (
  order_id BIGINT NOT NULL,
  product_id BIGINT NOT NULL,
  stock_quantity DOUBLE NOT NULL,
  PRIMARY KEY (order_id, product_id)
);
CREATE TABLE wp_options (
  option_id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY,
  option_name VARCHAR(191) NOT NULL UNIQUE,
  option_value LONGTEXT NOT NULL
);

-- Orders 1 and 2 are five minutes overdue. 3 was saved a minute ago, 4 is paid, 5 awaits a bank transfer,
-- staff made 6, 7 is a subscription, and 8 is a year old.
SET @created = UTC_TIMESTAMP() - INTERVAL 65 MINUTE;
INSERT INTO wp_options (option_name, option_value) VALUES
  ('woocommerce_hold_stock_minutes', '60'), ('woocommerce_manage_stock', 'yes');
INSERT INTO wp_wc_orders VALUES
  (1, 'shop_order', 'wc-pending', @created, @created),
  (2, 'shop_order', 'wc-pending', @created, @created),
  (3, 'shop_order', 'wc-pending', @created, UTC_TIMESTAMP() - INTERVAL 1 MINUTE),
  (4, 'shop_order', 'wc-processing', @created, @created),
  (5, 'shop_order', 'wc-on-hold', @created, @created),
  (6, 'shop_order', 'wc-pending', @created, @created),
  (7, 'shop_subscription', 'wc-pending', @created, @created),
  (8, 'shop_order', 'wc-pending', @created - INTERVAL 1 YEAR, @created - INTERVAL 1 YEAR);
INSERT INTO wp_wc_order_operational_data (order_id, created_via) VALUES
  (1, 'checkout'), (2, 'store-api'), (3, 'checkout'), (4, 'checkout'), (5, 'checkout'), (6, 'admin'), (7, 'checkout'), (8, 'checkout');
INSERT INTO wp_wc_orders_meta (order_id, meta_key, meta_value) VALUES (1, '_stripe_intent_id', 'pi_1'), (3, '_stripe_intent_id', 'pi_3');
INSERT INTO wp_wc_reserved_stock VALUES (1, 10, 2), (2, 10, 1), (3, 10, 1);
