-- The part of mall's tables that a cancellation touches. Like the shop, it has primary keys only.

CREATE TABLE oms_order (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  order_sn VARCHAR(64),
  member_id BIGINT NOT NULL,
  coupon_id BIGINT,
  use_integration INT,                  -- points spent
  status INT,                           -- 0 unpaid; 1, 2, 3 paid; 4 closed
  delete_status INT NOT NULL DEFAULT 0,
  create_time DATETIME,                 -- Shanghai time
  modify_time DATETIME
);
CREATE TABLE oms_order_item (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  order_id BIGINT,
  product_sku_id BIGINT,
  product_quantity INT
);
CREATE TABLE oms_order_setting (id BIGINT PRIMARY KEY, flash_order_overtime INT, normal_order_overtime INT);
CREATE TABLE pms_sku_stock (id BIGINT PRIMARY KEY, stock INT DEFAULT 0, lock_stock INT DEFAULT 0);
CREATE TABLE sms_coupon_history (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  coupon_id BIGINT,
  member_id BIGINT,
  order_id BIGINT,                      -- checkout leaves it empty
  use_status INT,                       -- 0 unused, 1 used
  use_time DATETIME
);
CREATE TABLE ums_member (id BIGINT PRIMARY KEY, username VARCHAR(64), integration INT);

-- Orders 1 and 2 are five minutes overdue. 3 still has time, 4 is paid, 5 is deleted, and 6 is a year old.
SET @now = UTC_TIMESTAMP() + INTERVAL 8 HOUR;
INSERT INTO oms_order_setting VALUES (1, 60, 120);
INSERT INTO pms_sku_stock VALUES (1, 100, 9), (2, 50, 3);
INSERT INTO ums_member VALUES (1, 'buyer1', 500), (2, 'buyer2', 80);
INSERT INTO sms_coupon_history (id, coupon_id, member_id, use_status) VALUES (1, 7, 1, 1), (2, 7, 1, 1), (3, 7, 2, 1);
INSERT INTO oms_order (id, order_sn, member_id, coupon_id, use_integration, status, delete_status, create_time) VALUES
  (1, 'M0001', 1, 7, 200, 0, 0, @now - INTERVAL 125 MINUTE),
  (2, 'M0002', 2, NULL, NULL, 0, 0, @now - INTERVAL 125 MINUTE),
  (3, 'M0003', 1, 7, NULL, 0, 0, @now - INTERVAL 70 MINUTE),
  (4, 'M0004', 2, 7, 20, 1, 0, @now - INTERVAL 125 MINUTE),
  (5, 'M0005', 2, NULL, NULL, 0, 1, @now - INTERVAL 125 MINUTE),
  (6, 'M0006', 2, NULL, NULL, 0, 0, @now - INTERVAL 1 YEAR);
INSERT INTO oms_order_item (order_id, product_sku_id, product_quantity) VALUES
  (1, 1, 2), (1, 2, 3), (2, 1, 4), (3, 1, 1), (4, 2, 1), (5, 1, 1), (6, 1, 1);
