worker: node_modules/.bin/order-timeout worker
