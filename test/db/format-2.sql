-- What release 0.2.0 left: orders 2 and 3 at a follow-up, late payments 4 to 6, a brake, and order 16 behind it.
-- `calls` has the last call that each step made for each order. Where the database lived has been cleared.
CREATE TABLE `calls` ( `order_id` int DEFAULT NULL, `step` varchar(16) DEFAULT NULL, `idempotency_key` varchar(64) DEFAULT NULL, `status` int DEFAULT NULL ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;
INSERT INTO `calls` VALUES
  (1,'tell','msg_2b4b77b6efeb01f620afee09d2cefba6879915cfdc2c',200),
  (2,'tell','msg_dc055b3cebbb520eafe6bd99459c8b24879915cfdc2c',503),
  (3,'tell','msg_82e152342ff5bc1bb7f15378d4e3515a879915cfdc2c',422),
  (4,'tell','msg_8c521c6b1ec4255552e36a4a0dd33ff0879915cfdc2c',200),
  (5,'tell','msg_db446211b9c5b3256c7683bbaa8bb8f0879915cfdc2c',200),
  (6,'tell','msg_eb79ee205a837b71913bacec595b87a5879915cfdc2c',200),
  (4,'refund','msg_18496aa77a4cb0b3bdbdb03c184da2751d630127108f',503),
  (6,'refund','msg_676930b483e076cc2b3767e13aa432e91d630127108f',503);
CREATE TABLE `order_lines` ( `id` int NOT NULL AUTO_INCREMENT, `order_id` bigint NOT NULL, `sku_id` int NOT NULL, `quantity` int NOT NULL, PRIMARY KEY (`id`), KEY `order_id` (`order_id`) ) ENGINE=InnoDB AUTO_INCREMENT=17 DEFAULT CHARSET=utf8mb4;
INSERT INTO `order_lines` VALUES
  (1,1,1,1),
  (2,2,1,1),
  (3,3,1,1),
  (4,4,1,1),
  (5,5,1,1),
  (6,6,1,1),
  (7,7,1,1),
  (8,8,1,1),
  (9,9,1,1),
  (10,10,1,1),
  (11,11,1,1),
  (12,12,1,1),
  (13,13,1,1),
  (14,14,1,1),
  (15,15,1,1),
  (16,16,1,1);
CREATE TABLE `order_timeout_actions` ( `id` bigint unsigned NOT NULL AUTO_INCREMENT, `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `created_at` bigint NOT NULL, `source` varchar(255) COLLATE utf8mb4_bin NOT NULL, `action` varchar(16) COLLATE utf8mb4_bin NOT NULL, `detail` text COLLATE utf8mb4_bin NOT NULL, PRIMARY KEY (`id`), KEY `by_name` (`name`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `order_timeout_alerts` ( `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `alert_key` varchar(191) COLLATE utf8mb4_bin NOT NULL, `raised_at` bigint NOT NULL, `alert` text COLLATE utf8mb4_bin NOT NULL, PRIMARY KEY (`name`,`alert_key`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `order_timeout_alerts` VALUES
  ('orders','compensation:refund',1798714212012,'{\"key\":\"compensation:refund\",\"level\":\"warning\",\"title\":\"refund is failing: HTTP 503\",\"detail\":\"It is being tried again for 2 orders: 6, 4. The last: HTTP 503\",\"orders\":2,\"command\":\"order-timeout explain 6\"}'),
  ('orders','compensation:tell',1798714212029,'{\"key\":\"compensation:tell\",\"level\":\"warning\",\"title\":\"tell is failing: HTTP 503\",\"detail\":\"It is being tried again for 1 order: 2. The last: HTTP 503\",\"orders\":1,\"command\":\"order-timeout explain 2\"}'),
  ('orders','dead-letters:refund:unknown:reopened or paid late',1798714211996,'{\"key\":\"dead-letters:refund:unknown:reopened or paid late\",\"level\":\"warning\",\"title\":\"refund has dead letters to review: reopened or paid late\",\"detail\":\"1 order so far.\",\"orders\":1,\"command\":\"order-timeout dead-letters list --step refund\"}'),
  ('orders','dead-letters:tell:permanent:HTTP 422',1798714211988,'{\"key\":\"dead-letters:tell:permanent:HTTP 422\",\"level\":\"critical\",\"title\":\"tell has dead letters: HTTP 422\",\"detail\":\"1 order so far.\",\"orders\":1,\"command\":\"order-timeout dead-letters list --step tell\"}'),
  ('orders','late-payment',1798714211140,'{\"key\":\"late-payment\",\"level\":\"critical\",\"title\":\"Late payment: 2 orders paid after being cancelled\",\"detail\":\"Running refund. Orders: 4, 6\",\"orders\":2,\"command\":\"order-timeout explain 4\"}');
CREATE TABLE `order_timeout_attempts` ( `id` bigint unsigned NOT NULL AUTO_INCREMENT, `entry_id` bigint unsigned NOT NULL, `step` varchar(64) COLLATE utf8mb4_bin NOT NULL, `started_at` bigint NOT NULL, `duration_ms` int NOT NULL, `class` varchar(16) COLLATE utf8mb4_bin DEFAULT NULL, `answer` text COLLATE utf8mb4_bin NOT NULL, `request` text COLLATE utf8mb4_bin, PRIMARY KEY (`id`), KEY `by_entry` (`entry_id`) ) ENGINE=InnoDB AUTO_INCREMENT=12 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `order_timeout_attempts` VALUES
  (1,1,'tell',1798714210231,196,NULL,'HTTP 200',NULL),
  (2,2,'tell',1798714210232,208,'transient','HTTP 503','POST http://127.0.0.1:46437/tell\nwebhook-id: msg_dc055b3cebbb520eafe6bd99459c8b24879915cfdc2c\n\n{\"type\":\"order.cancelled\",\"timestamp\":\"2026-12-31T10:50:10.201Z\",\"data\":{\"orderId\":\"2\",\"fields\":{},\"items\":[],\"before\":{\"fields\":{},\"items\":[]}}}'),
  (3,3,'tell',1798714210232,214,'permanent','HTTP 422','POST http://127.0.0.1:46437/tell\nwebhook-id: msg_82e152342ff5bc1bb7f15378d4e3515a879915cfdc2c\n\n{\"type\":\"order.cancelled\",\"timestamp\":\"2026-12-31T10:50:10.201Z\",\"data\":{\"orderId\":\"3\",\"fields\":{},\"items\":[],\"before\":{\"fields\":{},\"items\":[]}}}'),
  (4,4,'tell',1798714210232,218,NULL,'HTTP 200',NULL),
  (5,5,'tell',1798714210232,221,NULL,'HTTP 200',NULL),
  (6,6,'tell',1798714210232,224,NULL,'HTTP 200',NULL),
  (7,2,'tell',1798714210632,3,'transient','HTTP 503','POST http://127.0.0.1:46437/tell\nwebhook-id: msg_dc055b3cebbb520eafe6bd99459c8b24879915cfdc2c\n\n{\"type\":\"order.cancelled\",\"timestamp\":\"2026-12-31T10:50:10.201Z\",\"data\":{\"orderId\":\"2\",\"fields\":{},\"items\":[],\"before\":{\"fields\":{},\"items\":[]}}}'),
  (8,7,'refund',1798714211452,9,'transient','HTTP 503','POST http://127.0.0.1:46437/refund\nwebhook-id: msg_18496aa77a4cb0b3bdbdb03c184da2751d630127108f\n\n{\"type\":\"order.paid_late\",\"timestamp\":\"2026-12-31T10:50:11.015Z\",\"data\":{\"orderId\":\"4\",\"fields\":{},\"items\":[],\"before\":{\"fields\":{},\"items\":[]}}}'),
  (9,9,'refund',1798714211452,16,'transient','HTTP 503','POST http://127.0.0.1:46437/refund\nwebhook-id: msg_676930b483e076cc2b3767e13aa432e91d630127108f\n\n{\"type\":\"order.paid_late\",\"timestamp\":\"2026-12-31T10:50:11.015Z\",\"data\":{\"orderId\":\"6\",\"fields\":{},\"items\":[],\"before\":{\"fields\":{},\"items\":[]}}}'),
  (10,7,'refund',1798714211678,3,'transient','HTTP 503','POST http://127.0.0.1:46437/refund\nwebhook-id: msg_18496aa77a4cb0b3bdbdb03c184da2751d630127108f\n\n{\"type\":\"order.paid_late\",\"timestamp\":\"2026-12-31T10:50:11.015Z\",\"data\":{\"orderId\":\"4\",\"fields\":{},\"items\":[],\"before\":{\"fields\":{},\"items\":[]}}}'),
  (11,9,'refund',1798714211679,4,'transient','HTTP 503','POST http://127.0.0.1:46437/refund\nwebhook-id: msg_676930b483e076cc2b3767e13aa432e91d630127108f\n\n{\"type\":\"order.paid_late\",\"timestamp\":\"2026-12-31T10:50:11.015Z\",\"data\":{\"orderId\":\"6\",\"fields\":{},\"items\":[],\"before\":{\"fields\":{},\"items\":[]}}}');
CREATE TABLE `order_timeout_calls` ( `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `order_id` varchar(255) COLLATE utf8mb4_bin NOT NULL, `ends_at` bigint NOT NULL, PRIMARY KEY (`name`,`order_id`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `order_timeout_counts` ( `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `metric` varchar(16) COLLATE utf8mb4_bin NOT NULL, `minute_at` bigint NOT NULL, `step` varchar(64) COLLATE utf8mb4_bin NOT NULL, `label` varchar(16) COLLATE utf8mb4_bin NOT NULL, `count` bigint NOT NULL, PRIMARY KEY (`name`,`metric`,`minute_at`,`step`,`label`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `order_timeout_counts` VALUES
  ('orders','cancelled',1798714200000,'','scan:9a2b33',6),
  ('orders','lateness',1798714200000,'','2500',6),
  ('orders','overdue',1798714200000,'','',6),
  ('orders','succeeded',1798711200000,'cancel','1:9a2b33',6),
  ('orders','succeeded',1798711200000,'tell','1:9a2b33',4);
CREATE TABLE `order_timeout_journal` ( `id` bigint unsigned NOT NULL AUTO_INCREMENT, `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `order_id` varchar(255) COLLATE utf8mb4_bin NOT NULL, `stamp` varchar(32) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `kind` enum('cancellation','reopened','late_payment','extension') COLLATE utf8mb4_bin NOT NULL, `state` enum('open','compensating','dead','done','dropped','ignored','unresolved') COLLATE utf8mb4_bin NOT NULL, `lane` varchar(64) COLLATE utf8mb4_bin NOT NULL, `due_at` bigint NOT NULL, `deadline_at` bigint NOT NULL, `created_at` bigint NOT NULL, `found_by` varchar(16) COLLATE utf8mb4_bin NOT NULL, `cancelled_at` bigint DEFAULT NULL, `payment` varchar(16) COLLATE utf8mb4_bin DEFAULT NULL, `asked_at` bigint DEFAULT NULL, `intent_at` bigint DEFAULT NULL, `done_steps` text COLLATE utf8mb4_bin, `claimed_by` char(16) CHARACTER SET ascii COLLATE ascii_bin NOT NULL DEFAULT '', `attempts` int NOT NULL DEFAULT '0', `step` varchar(64) COLLATE utf8mb4_bin DEFAULT NULL, `class` varchar(16) COLLATE utf8mb4_bin DEFAULT NULL, `reason` varchar(100) COLLATE utf8mb4_bin DEFAULT NULL, `error` text COLLATE utf8mb4_bin, `note` text COLLATE utf8mb4_bin, `record` longtext COLLATE utf8mb4_bin, PRIMARY KEY (`id`), UNIQUE KEY `by_order` (`name`,`order_id`,`stamp`,`kind`), KEY `by_due` (`name`,`state`,`lane`,`due_at`), KEY `by_cancelled` (`name`,`cancelled_at`) ) ENGINE=InnoDB AUTO_INCREMENT=11 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `order_timeout_journal` VALUES
  (1,'orders','1','2026-12-31 10:50:08.605','cancellation','done','',1798714210427,1798714208605,1798714210201,'scan',1798714210201,NULL,NULL,NULL,NULL,'',0,NULL,NULL,NULL,NULL,NULL,'{\"steps\":[\"tell\"],\"gave\":[[\"release-stock\",\"1\",\"1\"]]}'),
  (2,'orders','2','2026-12-31 10:50:08.605','cancellation','compensating','tell',1798714254812,1798714208605,1798714210201,'scan',1798714210201,NULL,NULL,NULL,NULL,'',2,'tell','transient','HTTP 503','HTTP 503',NULL,'{\"steps\":[\"tell\"],\"gave\":[[\"release-stock\",\"1\",\"1\"]]}'),
  (3,'orders','3','2026-12-31 10:50:08.605','cancellation','dead','tell',1798714210454,1798714208605,1798714210201,'scan',1798714210201,NULL,NULL,NULL,NULL,'',1,'tell','permanent','HTTP 422','HTTP 422',NULL,'{\"steps\":[\"tell\"],\"gave\":[[\"release-stock\",\"1\",\"1\"]]}'),
  (4,'orders','4','2026-12-31 10:50:08.605','cancellation','done','',1798714210454,1798714208605,1798714210201,'scan',1798714210201,NULL,NULL,NULL,NULL,'',0,NULL,NULL,NULL,NULL,NULL,'{\"steps\":[\"tell\"],\"gave\":[[\"release-stock\",\"1\",\"1\"]]}'),
  (5,'orders','5','2026-12-31 10:50:08.605','cancellation','done','',1798714210454,1798714208605,1798714210201,'scan',1798714210201,NULL,NULL,NULL,NULL,'',0,NULL,NULL,NULL,NULL,NULL,'{\"steps\":[\"tell\"],\"gave\":[[\"release-stock\",\"1\",\"1\"]]}'),
  (6,'orders','6','2026-12-31 10:50:08.605','cancellation','done','',1798714210481,1798714208605,1798714210201,'scan',1798714210201,NULL,NULL,NULL,NULL,'',0,NULL,NULL,NULL,NULL,NULL,'{\"steps\":[\"tell\"],\"gave\":[[\"release-stock\",\"1\",\"1\"]]}'),
  (7,'orders','4','2026-12-31 10:50:08.605','late_payment','compensating','refund',1798714253288,1798714208605,1798714211015,'scan',NULL,NULL,NULL,NULL,NULL,'',2,'refund','transient','HTTP 503','HTTP 503',NULL,'{\"steps\":[\"refund\"]}'),
  (8,'orders','5','2026-12-31 10:50:08.605','late_payment','dead','refund',1798714211015,1798714208605,1798714211015,'scan',NULL,NULL,NULL,NULL,NULL,'',0,'refund','unknown','reopened or paid late','The order was cancelled and is paid now, and its time cannot show whether the shop reopened it in between. If it did, ignore this letter. If the payment came late, replay it.',NULL,'{\"steps\":[\"refund\"]}'),
  (9,'orders','6','2026-12-31 10:50:08.605','late_payment','compensating','refund',1798714258080,1798714208605,1798714211015,'scan',NULL,NULL,NULL,NULL,NULL,'',2,'refund','transient','HTTP 503','HTTP 503',NULL,'{\"steps\":[\"refund\"]}'),
  (10,'orders','16','2026-12-31 10:50:11.060','cancellation','open','cancel',1798714213090,1798714211060,1798714213090,'scan',NULL,NULL,NULL,NULL,NULL,'',0,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE `order_timeout_mappings` ( `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `adopted_at` bigint NOT NULL, `lease_holder` varchar(32) COLLATE utf8mb4_bin DEFAULT NULL, `lease_ends_at` bigint NOT NULL DEFAULT '0', `key_gap` bigint DEFAULT NULL, `key_gap_keys` int NOT NULL DEFAULT '0', `key_gap_mapping` varchar(64) COLLATE utf8mb4_bin DEFAULT NULL, `scanned_at` bigint DEFAULT NULL, `overdue` bigint NOT NULL DEFAULT '0', `long_overdue` bigint NOT NULL DEFAULT '0', `oldest_overdue_at` bigint DEFAULT NULL, `before_adoption` bigint DEFAULT NULL, `watched_at` bigint DEFAULT NULL, `orders_table` varchar(255) COLLATE utf8mb4_bin DEFAULT NULL, `home` text COLLATE utf8mb4_bin, `findings` text COLLATE utf8mb4_bin, PRIMARY KEY (`name`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `order_timeout_mappings` VALUES
  ('orders',1798713310035,NULL,1798714213141,1796984,9,'462897b7c44184132e99184a1d0f05e45a4451ae9443b5eaed19b9ed661ffaa1',1798714213078,1,0,1798714211060,0,1798714213009,'orders.id',NULL,'{}');
CREATE TABLE `order_timeout_migrations` ( `id` int unsigned NOT NULL AUTO_INCREMENT, `name` varchar(255) DEFAULT NULL, `batch` int DEFAULT NULL, `migration_time` timestamp NULL DEFAULT NULL, PRIMARY KEY (`id`) ) ENGINE=InnoDB AUTO_INCREMENT=4 DEFAULT CHARSET=utf8mb4;
INSERT INTO `order_timeout_migrations` VALUES
  (1,'001-tables',1,'2026-12-31 10:50:10'),
  (2,'002-record',1,'2026-12-31 10:50:10'),
  (3,'003-operators',1,'2026-12-31 10:50:10');
CREATE TABLE `order_timeout_migrations_lock` ( `index` int unsigned NOT NULL AUTO_INCREMENT, `is_locked` int DEFAULT NULL, PRIMARY KEY (`index`) ) ENGINE=InnoDB AUTO_INCREMENT=2 DEFAULT CHARSET=utf8mb4;
INSERT INTO `order_timeout_migrations_lock` VALUES
  (1,0);
CREATE TABLE `order_timeout_outbox` ( `id` bigint unsigned NOT NULL AUTO_INCREMENT, `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `robot` varchar(32) COLLATE utf8mb4_bin NOT NULL, `created_at` bigint NOT NULL, `alert` text COLLATE utf8mb4_bin NOT NULL, PRIMARY KEY (`id`), KEY `by_robot` (`name`,`robot`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `order_timeout_pauses` ( `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `step` varchar(64) COLLATE utf8mb4_bin NOT NULL, `paused_by` enum('operator','breaker','brake') COLLATE utf8mb4_bin DEFAULT NULL, `reason` text COLLATE utf8mb4_bin, `paused_at` bigint NOT NULL DEFAULT '0', `probe_at` bigint NOT NULL DEFAULT '0', `resumed_at` bigint NOT NULL DEFAULT '0', `cause` varchar(32) COLLATE utf8mb4_bin NOT NULL DEFAULT '', `basis` varchar(64) COLLATE utf8mb4_bin DEFAULT NULL, PRIMARY KEY (`name`,`step`,`cause`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `order_timeout_pauses` VALUES
  ('orders','cancel','brake','Timeout keys end 30m after their orders\' deadlines, seen on 9 recent orders.',1798714212043,0,0,'key-gap','462897b7c44184132e99184a1d0f05e45a4451ae9443b5eaed19b9ed661ffaa1');
CREATE TABLE `order_timeout_shadow` ( `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `order_id` varchar(255) COLLATE utf8mb4_bin NOT NULL, `mapping` varchar(16) COLLATE utf8mb4_bin NOT NULL, `seen_at` bigint NOT NULL, `deadline_at` bigint DEFAULT NULL, `would_at` bigint DEFAULT NULL, `state` enum('unpaid','other','paid','closed') COLLATE utf8mb4_bin NOT NULL, `ended_at` bigint DEFAULT NULL, PRIMARY KEY (`name`,`order_id`), KEY `by_end` (`name`,`ended_at`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `order_timeout_turns` ( `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, PRIMARY KEY (`name`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `order_timeout_turns` VALUES
  ('::85e01879c3fa5cb5c733bbfd7807e9a1');
CREATE TABLE `order_timeout_workers` ( `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `id` varchar(32) COLLATE utf8mb4_bin NOT NULL, `seen_at` bigint NOT NULL, `report` text COLLATE utf8mb4_bin NOT NULL, PRIMARY KEY (`name`,`id`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `orders` ( `id` bigint NOT NULL, `status` varchar(16) NOT NULL DEFAULT 'UNPAID', `expires_at` datetime(3) DEFAULT NULL, `kind` varchar(16) DEFAULT NULL, `paid_at` datetime(3) DEFAULT NULL, `cancelled_at` datetime(3) DEFAULT NULL, `cancellations` int NOT NULL DEFAULT '0', PRIMARY KEY (`id`), KEY `status` (`status`,`expires_at`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;
INSERT INTO `orders` VALUES
  (1,'CANCELLED','2026-12-31 10:50:08.605',NULL,NULL,'2026-12-31 10:50:10.213',1),
  (2,'CANCELLED','2026-12-31 10:50:08.605',NULL,NULL,'2026-12-31 10:50:10.213',1),
  (3,'CANCELLED','2026-12-31 10:50:08.605',NULL,NULL,'2026-12-31 10:50:10.213',1),
  (4,'PAID','2026-12-31 10:50:08.605',NULL,'2026-12-31 10:50:10.510','2026-12-31 10:50:10.213',1),
  (5,'PAID',NULL,NULL,'2026-12-31 10:50:10.511','2026-12-31 10:50:10.213',1),
  (6,'CANCELLED','2026-12-31 10:50:08.605',NULL,'2026-12-31 10:50:10.511','2026-12-31 10:50:10.213',1),
  (7,'UNPAID','2026-12-31 10:50:14.730',NULL,NULL,NULL,0),
  (8,'UNPAID','2026-12-31 10:50:14.730',NULL,NULL,NULL,0),
  (9,'UNPAID','2026-12-31 10:50:14.730',NULL,NULL,NULL,0),
  (10,'UNPAID','2026-12-31 10:50:14.730',NULL,NULL,NULL,0),
  (11,'UNPAID','2026-12-31 10:50:14.730',NULL,NULL,NULL,0),
  (12,'UNPAID','2026-12-31 10:50:14.730',NULL,NULL,NULL,0),
  (13,'UNPAID','2026-12-31 10:50:14.730',NULL,NULL,NULL,0),
  (14,'UNPAID','2026-12-31 10:50:14.730',NULL,NULL,NULL,0),
  (15,'UNPAID','2026-12-31 10:50:14.730',NULL,NULL,NULL,0),
  (16,'UNPAID','2026-12-31 10:50:11.060',NULL,NULL,NULL,0);
CREATE TABLE `skus` ( `id` int NOT NULL, `stock` int NOT NULL, PRIMARY KEY (`id`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;
INSERT INTO `skus` VALUES
  (1,999990),
  (2,1000000),
  (3,1000000),
  (4,1000000),
  (5,1000000),
  (6,1000000),
  (7,1000000),
  (8,1000000),
  (9,1000000),
  (10,1000000),
  (11,1000000),
  (12,1000000),
  (13,1000000),
  (14,1000000),
  (15,1000000),
  (16,1000000),
  (17,1000000),
  (18,1000000),
  (19,1000000),
  (20,1000000);
