worker: npx --no-install order-timeout worker
