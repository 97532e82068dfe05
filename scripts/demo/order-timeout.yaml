# All that the demo's worker knows about the shop. Copy it, and put in the names of your own tables.
database: ${DATABASE_URL}
redis: ${REDIS_URL}

orders:
  table: orders
  id: id
  unpaid: status = 'UNPAID'
  paid: status = 'PAID'
  cancel: status = 'CANCELLED', cancelled_at = NOW(3)
  deadline: expires_at
  timezone: UTC

steps:
  # Commits with the cancellation, so it happens exactly once.
  - name: release-stock
    restore:
      from: SELECT order_id, product_id AS target, quantity AS amount FROM order_lines WHERE order_id IN (:ids)
      table: products
      key: id
      set: stock = stock + :amount
  # Called after the commit, and retried under one idempotency key.
  - name: email-buyer
    http:
      url: ${MAILER_URL}

# The demo runs in seconds where a shop runs in minutes. Leave the rest out of your copy.
scan:
  cron: "*/2 * * * * *"
retry:
  fast: [1s, 1s]
  slow: [1s]
console:
  port: ${CONSOLE_PORT}
