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

reminders:
  - name: last-call
    before: 10s
    http:
      url: ${MAILER_URL}

# Closes the order's trade before cancelling, so that nobody can pay for a cancelled order.
payment:
  channels:
    - when: pay_type = 'wechat'
      wechat:
        merchantId: "1900000001"
        serial: 5157F09E
        privateKey: ${WECHAT_PRIVATE_KEY}
        publicKeyId: PUB_KEY_ID_01
        publicKey: ${WECHAT_PUBLIC_KEY}
        url: ${WECHAT_URL} # The demo's own stand-in. Leave it out of your copy.

# The demo runs in seconds where a shop runs in minutes. Leave the rest out of your copy.
scan:
  cron: "*/2 * * * * *"
retry:
  fast: [1s, 1s]
  slow: [1s]
console:
  port: ${CONSOLE_PORT}
