# The same shop, whose own code cancels.
database: ${DATABASE_URL}
redis: ${REDIS_URL}

orders:
  table: orders
  id: id
  unpaid: status = 'UNPAID'
  paid: status = 'PAID' OR paid_late = 'apart'
  reopens: ${REOPENS:-}
  cancelled: status = 'CANCELLED'
  cancelVia: { url: "${SERVICES_URL}/shop", timeout: 2s, concurrency: 4 }
  deadline: expires_at
  timezone: UTC

steps:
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
