CREATE DATABASE shop;
USE shop;

CREATE TABLE orders (
  id INT PRIMARY KEY,
  status ENUM('UNPAID', 'PAID', 'CANCELLED', 'REFUNDED') NOT NULL DEFAULT 'UNPAID',
  by_channel BOOLEAN NOT NULL,
  expires_at DATETIME(3) NOT NULL,
  paid_at DATETIME(3) NULL,
  -- A payment after the cancellation overwrites the status, is recorded apart from it, or is honoured by staff.
  paid_late ENUM('no', 'overwritten', 'apart', 'honoured') NOT NULL DEFAULT 'no',
  KEY (status, expires_at)
);
CREATE TABLE order_lines (
  id INT AUTO_INCREMENT PRIMARY KEY,
  order_id INT NOT NULL,
  sku_id INT NOT NULL,
  quantity INT NOT NULL,
  KEY (order_id)
);
CREATE TABLE skus (id INT PRIMARY KEY, stock INT NOT NULL, supplied INT NOT NULL, sold INT NOT NULL);

-- A count and not a flag, so that a coupon which comes back twice shows.
CREATE TABLE coupons (order_id INT PRIMARY KEY, uses_left INT NOT NULL);

-- The database itself notes each change to an order, so the audit need not take the worker's word.
CREATE TABLE changes (
  id INT AUTO_INCREMENT PRIMARY KEY,
  order_id INT NOT NULL,
  was VARCHAR(16) NOT NULL,
  became VARCHAR(16) NOT NULL,
  deadline DATETIME(3) NOT NULL,
  changed_at DATETIME(3) NOT NULL,
  KEY (order_id)
);
CREATE TRIGGER note_change AFTER UPDATE ON orders FOR EACH ROW
  INSERT INTO changes (order_id, was, became, deadline, changed_at)
  SELECT OLD.id, OLD.status, NEW.status, OLD.expires_at, NOW(3) FROM DUAL
  WHERE NOT (OLD.paid_late = 'no' AND NEW.paid_late = 'apart');
