# prometheus --config.file=examples/prometheus/prometheus.yml
rule_files: [alerts.yml]

scrape_configs:
  # One job for each deployment, with every one of its workers as a target.
  - job_name: order-timeout
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:3900"]
    # With console.password:
    # basic_auth: { username: admin, password_file: /etc/prometheus/order-timeout-password }
