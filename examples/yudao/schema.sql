-- The part of yudao's tables that a plain order's cancellation touches.
-- The project publishes no MySQL schema for its mall, so the indexes here are a guess.

CREATE TABLE trade_order (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  no VARCHAR(32) NOT NULL,
  type INT NOT NULL,                    -- 0 plain, 1 flash sale, 2 bargain, 3 group, 4 points
  user_id BIGINT NOT NULL,
  status INT NOT NULL,                  -- 0 unpaid; 10, 20, 30 paid; 40 cancelled
  pay_order_id BIGINT,
  pay_status BIT NOT NULL DEFAULT 0,
  coupon_id BIGINT,
  cancel_type INT,                      -- 10 by timeout
  cancel_time DATETIME,
  create_time DATETIME NOT NULL,        -- Shanghai time
  deleted BIT NOT NULL DEFAULT 0,
  tenant_id BIGINT NOT NULL DEFAULT 1
);
CREATE TABLE trade_order_item (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  order_id BIGINT NOT NULL,
  spu_id BIGINT NOT NULL,
  sku_id BIGINT NOT NULL,
  count INT NOT NULL,
  use_point INT NOT NULL DEFAULT 0,
  after_sale_status INT NOT NULL DEFAULT 0,
  KEY (order_id)
);
CREATE TABLE trade_order_log (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  user_id BIGINT NOT NULL,
  user_type INT NOT NULL,
  order_id BIGINT NOT NULL,
  before_status INT,
  after_status INT,
  operate_type INT NOT NULL,
  content VARCHAR(2000) NOT NULL,
  tenant_id BIGINT NOT NULL
) CHARSET utf8mb4;
CREATE TABLE pay_order (id BIGINT PRIMARY KEY, status INT NOT NULL); -- 0 waiting, 10 paid
CREATE TABLE pay_order_extension (id BIGINT AUTO_INCREMENT PRIMARY KEY, no VARCHAR(64) NOT NULL, order_id BIGINT NOT NULL, KEY (order_id));
CREATE TABLE product_spu (id BIGINT PRIMARY KEY, stock INT NOT NULL, sales_count INT NOT NULL);
CREATE TABLE product_sku (
  id BIGINT PRIMARY KEY,
  spu_id BIGINT NOT NULL,
  stock INT NOT NULL,
  sales_count INT NOT NULL,
  deleted BIT NOT NULL DEFAULT 0
);
CREATE TABLE promotion_coupon (
  id BIGINT PRIMARY KEY,
  status INT NOT NULL,                  -- 1 unused, 2 used, 3 expired
  valid_end_time DATETIME NOT NULL
);
CREATE TABLE member_user (id BIGINT PRIMARY KEY, point INT NOT NULL);
CREATE TABLE member_point_record (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  user_id BIGINT NOT NULL,
  biz_type INT NOT NULL,
  biz_id VARCHAR(255) NOT NULL,
  title VARCHAR(255) NOT NULL,
  description VARCHAR(255),
  point INT NOT NULL,
  total_point INT NOT NULL,
  tenant_id BIGINT NOT NULL
) CHARSET utf8mb4;

-- Orders 1 to 3 are five minutes overdue, and so is 9, a flash sale. 4 still has time, 5 is paid,
-- 6 is paid but the shop has not heard yet, 7 is deleted, and 8 is a year old. Order 3 has a line whose SKU is deleted.
SET @now = UTC_TIMESTAMP() + INTERVAL 8 HOUR;
INSERT INTO product_spu VALUES (1, 150, 40), (2, 10, 6);
INSERT INTO product_sku VALUES (11, 1, 100, 30, 0), (12, 1, 50, 10, 0), (13, 1, 20, 7, 1), (21, 2, 10, 6, 0);
INSERT INTO member_user VALUES (1, 500), (2, 80);
INSERT INTO promotion_coupon VALUES
  (1, 2, @now + INTERVAL 1 DAY), (2, 2, @now - INTERVAL 1 HOUR), (3, 2, @now + INTERVAL 1 DAY);
INSERT INTO pay_order VALUES (101, 0), (102, 0), (103, 0), (104, 0), (105, 10), (106, 10), (107, 0), (108, 0), (109, 0);
INSERT INTO pay_order_extension (no, order_id) VALUES ('P0001', 101), ('P0002', 101), ('P0004', 104);
INSERT INTO trade_order (id, no, type, user_id, status, pay_order_id, pay_status, coupon_id, deleted, tenant_id, create_time) VALUES
  (1, 'Y0001', 0, 1, 0, 101, 0, 1, 0, 1, @now - INTERVAL 125 MINUTE),
  (2, 'Y0002', 0, 1, 0, 102, 0, 2, 0, 1, @now - INTERVAL 125 MINUTE),
  (3, 'Y0003', 0, 2, 0, 103, 0, NULL, 0, 2, @now - INTERVAL 125 MINUTE),
  (4, 'Y0004', 0, 1, 0, 104, 0, NULL, 0, 1, @now - INTERVAL 1 MINUTE),
  (5, 'Y0005', 0, 1, 10, 105, 1, 3, 0, 1, @now - INTERVAL 125 MINUTE),
  (6, 'Y0006', 0, 1, 0, 106, 0, NULL, 0, 1, @now - INTERVAL 125 MINUTE),
  (7, 'Y0007', 0, 1, 0, 107, 0, NULL, 1, 1, @now - INTERVAL 125 MINUTE),
  (8, 'Y0008', 0, 1, 0, 108, 0, NULL, 0, 1, @now - INTERVAL 1 YEAR),
  (9, 'Y0009', 1, 1, 0, 109, 0, NULL, 0, 1, @now - INTERVAL 125 MINUTE);
INSERT INTO trade_order_item (order_id, spu_id, sku_id, count, use_point, after_sale_status) VALUES
  (1, 1, 11, 2, 60, 0), (1, 1, 12, 3, 40, 0), (2, 1, 11, 4, 30, 0), (2, 2, 21, 1, 9, 20), (3, 1, 12, 1, 0, 0), (3, 1, 13, 7, 0, 0),
  (4, 2, 21, 1, 5, 0), (5, 2, 21, 1, 5, 0), (6, 2, 21, 1, 0, 0), (7, 2, 21, 1, 0, 0), (8, 2, 21, 1, 0, 0), (9, 2, 21, 1, 0, 0);
