# The variables that your add-ons set. Leave both lines out if those are DATABASE_URL and REDIS_URL.
database: ${JAWSDB_URL}
redis: ${REDISCLOUD_URL}

# The platform sets PORT for the web process. A one-off command may have none.
console:
  host: ${CONSOLE_HOST:-0.0.0.0}
  port: ${PORT:-3900}
  password: ${CONSOLE_PASSWORD}

# Put your own orders and steps here.
orders:
  table: orders
  id: id
  unpaid: status = 'UNPAID'
  cancel: status = 'CANCELLED', cancelled_at = NOW(3)
  deadline: expires_at
  timezone: UTC
