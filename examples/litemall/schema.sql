-- The part of litemall's tables that a cancellation touches, with the indexes that the shop has on it.

CREATE TABLE litemall_order (
  id INT AUTO_INCREMENT PRIMARY KEY,
  user_id INT NOT NULL,
  order_sn VARCHAR(63) NOT NULL,
  order_status SMALLINT NOT NULL,       -- 101 unpaid; 102, 103 cancelled by the buyer, by timeout; 201 and up paid
  add_time DATETIME,                    -- the JVM's local time
  end_time DATETIME,
  update_time DATETIME,                 -- the shop's optimistic lock
  deleted TINYINT DEFAULT 0
);
CREATE TABLE litemall_order_goods (
  id INT AUTO_INCREMENT PRIMARY KEY,
  order_id INT NOT NULL,
  product_id INT NOT NULL,
  number SMALLINT NOT NULL,
  deleted TINYINT DEFAULT 0,
  KEY (order_id)
);
CREATE TABLE litemall_goods_product (id INT PRIMARY KEY, number INT NOT NULL, update_time DATETIME);
CREATE TABLE litemall_coupon_user (
  id INT AUTO_INCREMENT PRIMARY KEY,
  user_id INT NOT NULL,
  order_id INT,
  status SMALLINT DEFAULT 0,            -- 0 usable, 1 used
  used_time DATETIME,
  update_time DATETIME,
  deleted TINYINT DEFAULT 0
);
CREATE TABLE litemall_system (id INT PRIMARY KEY, key_name VARCHAR(255) NOT NULL, key_value VARCHAR(255) NOT NULL);

-- Orders 1 and 2 are five minutes overdue. 3 still has time, 4 is paid, 5 is deleted, 6 is a year old,
-- and the buyer cancelled 7.
SET @now = UTC_TIMESTAMP() + INTERVAL 8 HOUR;
INSERT INTO litemall_system VALUES (1, 'litemall_order_unpaid', '30'), (2, 'litemall_order_unconfirm', '7');
INSERT INTO litemall_goods_product (id, number) VALUES (1, 100), (2, 50), (3, 10);
INSERT INTO litemall_coupon_user (id, user_id, order_id, status, used_time, deleted) VALUES
  (1, 1, 1, 1, @now - INTERVAL 35 MINUTE, 0),
  (2, 2, 2, 1, @now - INTERVAL 35 MINUTE, 1),
  (3, 2, 4, 1, @now - INTERVAL 35 MINUTE, 0);
INSERT INTO litemall_order (id, user_id, order_sn, order_status, deleted, add_time) VALUES
  (1, 1, 'L0001', 101, 0, @now - INTERVAL 35 MINUTE),
  (2, 2, 'L0002', 101, 0, @now - INTERVAL 35 MINUTE),
  (3, 1, 'L0003', 101, 0, @now - INTERVAL 1 MINUTE),
  (4, 2, 'L0004', 201, 0, @now - INTERVAL 35 MINUTE),
  (5, 2, 'L0005', 101, 1, @now - INTERVAL 35 MINUTE),
  (6, 2, 'L0006', 101, 0, @now - INTERVAL 1 YEAR),
  (7, 1, 'L0007', 102, 0, @now - INTERVAL 35 MINUTE);
INSERT INTO litemall_order_goods (order_id, product_id, number, deleted) VALUES
  (1, 1, 2, 0), (1, 2, 3, 0), (2, 1, 4, 0), (2, 3, 5, 1), (3, 3, 1, 0), (4, 3, 1, 0), (5, 3, 1, 0), (6, 3, 1, 0), (7, 3, 1, 0);
