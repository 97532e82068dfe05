database: ${DATABASE_URL}
redis: ${REDIS_URL}

orders:
  table: orders
  id: id
  unpaid: status = 'UNPAID'
  paid: status = 'PAID' OR paid_late = 'apart'
  reopens: ${REOPENS:-}
  cancel: status = 'CANCELLED'
  deadline: expires_at
  timezone: UTC

steps:
  - name: release-stock
    restore:
      from: SELECT order_id, sku_id AS target, quantity AS amount FROM order_lines WHERE order_id IN (:ids)
      table: skus
      key: id
      set: stock = stock + :amount
  - name: release-coupon
    sql: UPDATE coupons SET uses_left = uses_left + 1 WHERE order_id IN (:ids)
  - name: count
    redis:
      command: incrby
      from: SELECT id AS order_id, CONCAT('cancelled:', id) AS target, 1 AS amount FROM orders WHERE id IN (:ids)
      url: ${COUNTERS_URL}
  - name: warehouse
    http: { url: "${SERVICES_URL}/warehouse", timeout: 2s }
  - name: mailer
    run: ./mailer.mjs
    timeout: 2s

payment:
  channels:
    - when: by_channel
      http: { url: "${SERVICES_URL}/channel", timeout: 2s }

onLatePayment:
  - name: refund
    http: { url: "${SERVICES_URL}/refund", timeout: 2s }

scan: { cron: "* * * * * *", window: "${SCAN_WINDOW}" }
retry: { fast: [200ms, 400ms], slow: [1s, 2s, 3s] }
console: false
