-- A shop and the tables of format 1, as its worker left them when it was killed in the middle of a burst.
-- Orders were unseen, waiting for their channel, claimed, in backoff, dead letters and done. `calls` is what had gone out.
CREATE TABLE `calls` ( `order_id` bigint DEFAULT NULL, `step` varchar(16) DEFAULT NULL, `idempotency_key` varchar(64) DEFAULT NULL, `status` int DEFAULT NULL ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;
INSERT INTO calls VALUES
  (4,'channel','msg_510dc1c16d1cc111b1c219ea2d0e869c040ffd5925d4',200),
  (1,'first','msg_fc317f9045dbcc2f268a4ff75d7288bca7937b64b8ca',200),
  (2,'first','msg_91a7720b3d2038c32c9e98fb68becd22a7937b64b8ca',503),
  (3,'first','msg_183d854bc0e55664455cfb441df57d41a7937b64b8ca',NULL),
  (5,'first','msg_8b62e0d07dae53cee8eaa1e1b3d58a7aa7937b64b8ca',200),
  (6,'first','msg_d9338b9fe3b21f01fb59ef789a92b7e9a7937b64b8ca',200),
  (1,'second','msg_fc317f9045dbcc2f268a4ff75d7288bc16367aacb67a',200),
  (5,'second','msg_8b62e0d07dae53cee8eaa1e1b3d58a7a16367aacb67a',422),
  (6,'second','msg_d9338b9fe3b21f01fb59ef789a92b7e916367aacb67a',NULL),
  (8,'channel','msg_1f99a1c879e184471c368155befa529e040ffd5925d4',NULL),
  (7,'first','msg_be44eb74b3682778edc4e99d66859576a7937b64b8ca',200),
  (7,'second','msg_be44eb74b3682778edc4e99d6685957616367aacb67a',200),
  (9,'first','msg_cb92ee2ee25d22ff27e222b876958068a7937b64b8ca',200),
  (10,'first','msg_44ac02bb3811d9a5f4368aff6650e5b5a7937b64b8ca',200),
  (11,'first','msg_65d61adb020d79e7fe3275386c0d4565a7937b64b8ca',200),
  (12,'channel','msg_83266b410df7e0cb337565e387991051040ffd5925d4',200),
  (9,'second','msg_cb92ee2ee25d22ff27e222b87695806816367aacb67a',200),
  (10,'second','msg_44ac02bb3811d9a5f4368aff6650e5b516367aacb67a',200),
  (11,'second','msg_65d61adb020d79e7fe3275386c0d456516367aacb67a',200);
CREATE TABLE `order_lines` ( `id` int NOT NULL AUTO_INCREMENT, `order_id` bigint NOT NULL, `sku_id` int NOT NULL, `quantity` int NOT NULL, PRIMARY KEY (`id`), KEY `order_id` (`order_id`) ) ENGINE=InnoDB AUTO_INCREMENT=25 DEFAULT CHARSET=utf8mb4;
INSERT INTO order_lines VALUES
  (1,1,1,1),
  (2,2,2,2),
  (3,3,3,1),
  (4,4,1,2),
  (5,5,2,1),
  (6,6,3,2),
  (7,7,1,1),
  (8,8,2,2),
  (9,9,3,1),
  (10,10,1,2),
  (11,11,2,1),
  (12,12,3,2),
  (13,13,1,1),
  (14,14,2,2),
  (15,15,3,1),
  (16,16,1,2),
  (17,17,2,1),
  (18,18,3,2),
  (19,19,1,1),
  (20,20,2,2),
  (21,21,3,1),
  (22,22,1,2),
  (23,23,2,1),
  (24,24,3,2);
CREATE TABLE `order_timeout_actions` ( `id` bigint unsigned NOT NULL AUTO_INCREMENT, `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `created_at` bigint NOT NULL, `source` varchar(255) COLLATE utf8mb4_bin NOT NULL, `action` varchar(16) COLLATE utf8mb4_bin NOT NULL, `detail` text COLLATE utf8mb4_bin NOT NULL, PRIMARY KEY (`id`), KEY `by_name` (`name`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `order_timeout_alerts` ( `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `alert_key` varchar(191) COLLATE utf8mb4_bin NOT NULL, `raised_at` bigint NOT NULL, `alert` text COLLATE utf8mb4_bin NOT NULL, PRIMARY KEY (`name`,`alert_key`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO order_timeout_alerts VALUES
  ('orders','dead-letters:second:permanent:HTTP 422',1798526071959,'{\"key\":\"dead-letters:second:permanent:HTTP 422\",\"level\":\"critical\",\"title\":\"second has dead letters: HTTP 422\",\"detail\":\"1 order so far. HTTP 422\",\"orders\":1,\"command\":\"order-timeout dead-letters list --step second\"}');
CREATE TABLE `order_timeout_attempts` ( `id` bigint unsigned NOT NULL AUTO_INCREMENT, `entry_id` bigint unsigned NOT NULL, `step` varchar(64) COLLATE utf8mb4_bin NOT NULL, `started_at` bigint NOT NULL, `duration_ms` int NOT NULL, `class` varchar(16) COLLATE utf8mb4_bin DEFAULT NULL, `answer` text COLLATE utf8mb4_bin NOT NULL, `request` text COLLATE utf8mb4_bin, PRIMARY KEY (`id`), KEY `by_entry` (`entry_id`) ) ENGINE=InnoDB AUTO_INCREMENT=14 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO order_timeout_attempts VALUES
  (1,4,'payment',1798526070786,33,NULL,'processing',NULL),
  (2,1,'first',1798526071019,31,NULL,'HTTP 200',NULL),
  (3,2,'first',1798526071020,35,'transient','HTTP 503','POST http://127.0.0.1:37297/first\nwebhook-id: msg_91a7720b3d2038c32c9e98fb68becd22a7937b64b8ca\n\n{\"type\":\"order.cancelled\",\"timestamp\":\"2026-12-29T06:34:30.372Z\",\"data\":{\"orderId\":\"2\",\"fields\":{},\"items\":[]}}'),
  (4,5,'first',1798526071021,39,NULL,'HTTP 200',NULL),
  (5,6,'first',1798526071022,39,NULL,'HTTP 200',NULL),
  (6,1,'second',1798526071175,35,NULL,'HTTP 200',NULL),
  (7,5,'second',1798526071253,6,'permanent','HTTP 422','POST http://127.0.0.1:37297/second\nwebhook-id: msg_8b62e0d07dae53cee8eaa1e1b3d58a7a16367aacb67a\n\n{\"type\":\"order.cancelled\",\"timestamp\":\"2026-12-29T06:34:30.780Z\",\"data\":{\"orderId\":\"5\",\"fields\":{},\"items\":[]}}'),
  (8,7,'first',1798526071429,3,NULL,'HTTP 200',NULL),
  (9,7,'second',1798526071443,2,NULL,'HTTP 200',NULL),
  (10,9,'first',1798526072032,32,NULL,'HTTP 200',NULL),
  (11,10,'first',1798526072032,32,NULL,'HTTP 200',NULL),
  (12,11,'first',1798526072032,38,NULL,'HTTP 200',NULL),
  (13,9,'second',1798526072138,2,NULL,'HTTP 200',NULL);
CREATE TABLE `order_timeout_counts` ( `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `metric` varchar(16) COLLATE utf8mb4_bin NOT NULL, `minute_at` bigint NOT NULL, `step` varchar(64) COLLATE utf8mb4_bin NOT NULL, `label` varchar(16) COLLATE utf8mb4_bin NOT NULL, `count` bigint NOT NULL, PRIMARY KEY (`name`,`metric`,`minute_at`,`step`,`label`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO order_timeout_counts VALUES
  ('orders','cancelled',1798526040000,'','scan',9),
  ('orders','lateness',1798526040000,'','5000',9),
  ('orders','overdue',1798526040000,'','',24),
  ('orders','succeeded',1798524000000,'cancel','1',6),
  ('orders','succeeded',1798524000000,'first','1',4),
  ('orders','succeeded',1798524000000,'payment','1',1),
  ('orders','succeeded',1798524000000,'second','1',2);
CREATE TABLE `order_timeout_journal` ( `id` bigint unsigned NOT NULL AUTO_INCREMENT, `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `order_id` varchar(255) COLLATE utf8mb4_bin NOT NULL, `stamp` varchar(32) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `kind` enum('cancellation','reopened','late_payment') COLLATE utf8mb4_bin NOT NULL, `state` enum('open','compensating','dead','done','dropped','ignored') COLLATE utf8mb4_bin NOT NULL, `lane` varchar(64) COLLATE utf8mb4_bin NOT NULL, `due_at` bigint NOT NULL, `deadline_at` bigint NOT NULL, `created_at` bigint NOT NULL, `found_by` varchar(16) COLLATE utf8mb4_bin NOT NULL, `cancelled_at` bigint DEFAULT NULL, `payment` varchar(16) COLLATE utf8mb4_bin DEFAULT NULL, `asked_at` bigint DEFAULT NULL, `intent_at` bigint DEFAULT NULL, `done_steps` text COLLATE utf8mb4_bin, `claimed_by` char(16) CHARACTER SET ascii COLLATE ascii_bin NOT NULL DEFAULT '', `attempts` int NOT NULL DEFAULT '0', `step` varchar(64) COLLATE utf8mb4_bin DEFAULT NULL, `class` varchar(16) COLLATE utf8mb4_bin DEFAULT NULL, `reason` varchar(100) COLLATE utf8mb4_bin DEFAULT NULL, `error` text COLLATE utf8mb4_bin, `note` text COLLATE utf8mb4_bin, PRIMARY KEY (`id`), UNIQUE KEY `by_order` (`name`,`order_id`,`stamp`,`kind`), KEY `by_due` (`name`,`state`,`lane`,`due_at`), KEY `by_cancelled` (`name`,`cancelled_at`) ) ENGINE=InnoDB AUTO_INCREMENT=14 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO order_timeout_journal VALUES
  (1,'orders','1','2026-12-29 06:34:26.882','cancellation','done','',1798526071210,1798526066882,1798526070173,'scan',1798526070173,NULL,NULL,NULL,NULL,'',0,NULL,NULL,NULL,NULL,NULL),
  (2,'orders','2','2026-12-29 06:34:26.882','cancellation','open','first',1798526077049,1798526066882,1798526070372,'scan',1798526070372,NULL,NULL,NULL,NULL,'',1,'first','transient','HTTP 503','HTTP 503',NULL),
  (3,'orders','3','2026-12-29 06:34:26.882','cancellation','open','first',1798526085991,1798526066882,1798526070572,'scan',1798526070572,NULL,NULL,NULL,NULL,'2b44b9a93febbc39',0,NULL,NULL,NULL,NULL,NULL),
  (4,'orders','4','2026-12-29 06:34:26.882','cancellation','open','cancel',1798526076375,1798526066882,1798526070772,'scan',NULL,'processing',1798526070820,NULL,NULL,'',1,'payment','transient','payment in progress','The channel says that a payment is in progress',NULL),
  (5,'orders','5','2026-12-29 06:34:26.882','cancellation','dead','second',1798526071259,1798526066882,1798526070780,'scan',1798526070780,NULL,NULL,NULL,'[\"first\"]','',1,'second','permanent','HTTP 422','HTTP 422',NULL),
  (6,'orders','6','2026-12-29 06:34:26.882','cancellation','open','second',1798526086158,1798526066882,1798526070988,'scan',1798526070988,NULL,NULL,NULL,'[\"first\"]','2b44b9a93febbc39',0,NULL,NULL,NULL,NULL,NULL),
  (7,'orders','7','2026-12-29 06:34:26.882','cancellation','done','',1798526071446,1798526066882,1798526071214,'scan',1798526071214,NULL,NULL,NULL,NULL,'',0,NULL,NULL,NULL,NULL,NULL),
  (8,'orders','8','2026-12-29 06:34:26.882','cancellation','open','cancel',1798526086403,1798526066882,1798526071399,'scan',NULL,NULL,NULL,NULL,NULL,'2b44b9a93febbc39',0,NULL,NULL,NULL,NULL,NULL),
  (9,'orders','9','2026-12-29 06:34:26.882','cancellation','done','',1798526072140,1798526066882,1798526071409,'scan',1798526071409,NULL,NULL,NULL,NULL,'',0,NULL,NULL,NULL,NULL,NULL),
  (10,'orders','10','2026-12-29 06:34:26.882','cancellation','open','second',1798526087135,1798526066882,1798526071609,'scan',1798526071609,NULL,NULL,NULL,'[\"first\"]','2b44b9a93febbc39',0,NULL,NULL,NULL,NULL,NULL),
  (11,'orders','11','2026-12-29 06:34:26.882','cancellation','open','second',1798526087135,1798526066882,1798526071808,'scan',1798526071808,NULL,NULL,NULL,'[\"first\"]','2b44b9a93febbc39',0,NULL,NULL,NULL,NULL,NULL),
  (12,'orders','12','2026-12-29 06:34:26.882','cancellation','open','cancel',1798526087042,1798526066882,1798526072023,'scan',NULL,NULL,NULL,NULL,NULL,'2b44b9a93febbc39',0,NULL,NULL,NULL,NULL,NULL),
  (13,'orders','13','2026-12-29 06:34:26.882','cancellation','open','first',1798526072057,1798526066882,1798526072057,'scan',1798526072057,NULL,NULL,NULL,NULL,'',0,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE `order_timeout_mappings` ( `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `adopted_at` bigint NOT NULL, `lease_holder` varchar(32) COLLATE utf8mb4_bin DEFAULT NULL, `lease_ends_at` bigint NOT NULL DEFAULT '0', `key_gap` bigint DEFAULT NULL, `key_gap_keys` int NOT NULL DEFAULT '0', `key_gap_mapping` varchar(64) COLLATE utf8mb4_bin DEFAULT NULL, `scanned_at` bigint DEFAULT NULL, `overdue` bigint NOT NULL DEFAULT '0', `long_overdue` bigint NOT NULL DEFAULT '0', `oldest_overdue_at` bigint DEFAULT NULL, `before_adoption` bigint DEFAULT NULL, `watched_at` bigint DEFAULT NULL, PRIMARY KEY (`name`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO order_timeout_mappings VALUES
  ('orders',1798525169878,'2b44b9a93febbc39',1798526079991,NULL,0,NULL,1798526071246,19,0,1798526066882,0,1798526072005);
CREATE TABLE `order_timeout_migrations` ( `id` int unsigned NOT NULL AUTO_INCREMENT, `name` varchar(255) DEFAULT NULL, `batch` int DEFAULT NULL, `migration_time` timestamp NULL DEFAULT NULL, PRIMARY KEY (`id`) ) ENGINE=InnoDB AUTO_INCREMENT=2 DEFAULT CHARSET=utf8mb4;
INSERT INTO order_timeout_migrations VALUES
  (1,'001-tables',1,'2026-12-29 06:34:30');
CREATE TABLE `order_timeout_migrations_lock` ( `index` int unsigned NOT NULL AUTO_INCREMENT, `is_locked` int DEFAULT NULL, PRIMARY KEY (`index`) ) ENGINE=InnoDB AUTO_INCREMENT=2 DEFAULT CHARSET=utf8mb4;
INSERT INTO order_timeout_migrations_lock VALUES
  (1,0);
CREATE TABLE `order_timeout_outbox` ( `id` bigint unsigned NOT NULL AUTO_INCREMENT, `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `robot` varchar(32) COLLATE utf8mb4_bin NOT NULL, `created_at` bigint NOT NULL, `alert` text COLLATE utf8mb4_bin NOT NULL, PRIMARY KEY (`id`), KEY `by_robot` (`name`,`robot`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `order_timeout_pauses` ( `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `step` varchar(64) COLLATE utf8mb4_bin NOT NULL, `paused_by` enum('operator','breaker') COLLATE utf8mb4_bin DEFAULT NULL, `reason` text COLLATE utf8mb4_bin, `paused_at` bigint NOT NULL DEFAULT '0', `probe_at` bigint NOT NULL DEFAULT '0', `resumed_at` bigint NOT NULL DEFAULT '0', PRIMARY KEY (`name`,`step`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `order_timeout_turns` ( `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, PRIMARY KEY (`name`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `order_timeout_workers` ( `name` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, `id` varchar(32) COLLATE utf8mb4_bin NOT NULL, `seen_at` bigint NOT NULL, `report` text COLLATE utf8mb4_bin NOT NULL, PRIMARY KEY (`name`,`id`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO order_timeout_workers VALUES
  ('orders','2b44b9a93febbc39',1798526070026,'{\"host\":\"shop-1\",\"pid\":15757,\"startedAt\":1798526069961,\"lanes\":[\"cancel\",\"first\",\"second\"],\"outages\":[]}');
CREATE TABLE `orders` ( `id` bigint NOT NULL, `status` varchar(16) NOT NULL DEFAULT 'UNPAID', `expires_at` datetime(3) DEFAULT NULL, `kind` varchar(16) DEFAULT NULL, `paid_at` datetime(3) DEFAULT NULL, `cancelled_at` datetime(3) DEFAULT NULL, `cancellations` int NOT NULL DEFAULT '0', PRIMARY KEY (`id`), KEY `status` (`status`,`expires_at`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;
INSERT INTO orders VALUES
  (1,'CANCELLED','2026-12-29 06:34:26.882',NULL,NULL,'2026-12-29 06:34:30.181',1),
  (2,'CANCELLED','2026-12-29 06:34:26.882',NULL,NULL,'2026-12-29 06:34:30.377',1),
  (3,'CANCELLED','2026-12-29 06:34:26.882',NULL,NULL,'2026-12-29 06:34:30.576',1),
  (4,'UNPAID','2026-12-29 06:34:26.882','card',NULL,NULL,0),
  (5,'CANCELLED','2026-12-29 06:34:26.882',NULL,NULL,'2026-12-29 06:34:30.785',1),
  (6,'CANCELLED','2026-12-29 06:34:26.882',NULL,NULL,'2026-12-29 06:34:30.992',1),
  (7,'CANCELLED','2026-12-29 06:34:26.882',NULL,NULL,'2026-12-29 06:34:31.252',1),
  (8,'UNPAID','2026-12-29 06:34:26.882','card',NULL,NULL,0),
  (9,'CANCELLED','2026-12-29 06:34:26.882',NULL,NULL,'2026-12-29 06:34:31.418',1),
  (10,'CANCELLED','2026-12-29 06:34:26.882',NULL,NULL,'2026-12-29 06:34:31.614',1),
  (11,'CANCELLED','2026-12-29 06:34:26.882',NULL,NULL,'2026-12-29 06:34:31.811',1),
  (12,'UNPAID','2026-12-29 06:34:26.882','card',NULL,NULL,0),
  (13,'CANCELLED','2026-12-29 06:34:26.882',NULL,NULL,'2026-12-29 06:34:32.086',1),
  (14,'UNPAID','2026-12-29 06:34:26.882',NULL,NULL,NULL,0),
  (15,'UNPAID','2026-12-29 06:34:26.882',NULL,NULL,NULL,0),
  (16,'UNPAID','2026-12-29 06:34:26.882','card',NULL,NULL,0),
  (17,'UNPAID','2026-12-29 06:34:26.882',NULL,NULL,NULL,0),
  (18,'UNPAID','2026-12-29 06:34:26.882',NULL,NULL,NULL,0),
  (19,'UNPAID','2026-12-29 06:34:26.882',NULL,NULL,NULL,0),
  (20,'UNPAID','2026-12-29 06:34:26.882','card',NULL,NULL,0),
  (21,'UNPAID','2026-12-29 06:34:26.882',NULL,NULL,NULL,0),
  (22,'UNPAID','2026-12-29 06:34:26.882',NULL,NULL,NULL,0),
  (23,'UNPAID','2026-12-29 06:34:26.882',NULL,NULL,NULL,0),
  (24,'UNPAID','2026-12-29 06:34:26.882','card',NULL,NULL,0);
CREATE TABLE `skus` ( `id` int NOT NULL, `stock` int NOT NULL, PRIMARY KEY (`id`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;
INSERT INTO skus VALUES
  (1,999993),
  (2,999992),
  (3,999992),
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
