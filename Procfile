# Without exec, sh would keep the signal to stop from the worker. Bash needs none, and Dokku cannot run one.
worker: $(test "$BASH" || echo exec) node_modules/.bin/order-timeout worker
