CREATE DATABASE shop;
USE shop;

CREATE TABLE products (id INT PRIMARY KEY, name VARCHAR(32) NOT NULL, stock INT NOT NULL);
CREATE TABLE orders (
  id INT AUTO_INCREMENT PRIMARY KEY,
  status VARCHAR(16) NOT NULL DEFAULT 'UNPAID',
  pay_type VARCHAR(16) NULL,
  expires_at DATETIME(3) NOT NULL,
  paid_at DATETIME(3) NULL,
  cancelled_at DATETIME(3) NULL,
  KEY (status, expires_at)
) AUTO_INCREMENT = 1001;
CREATE TABLE order_lines (
  id INT AUTO_INCREMENT PRIMARY KEY,
  order_id INT NOT NULL,
  product_id INT NOT NULL,
  quantity INT NOT NULL,
  KEY (order_id)
);
