# Alert rules for order-timeout. The gauges that come from MySQL are the same on every worker, hence `max`.
groups:
  - name: order-timeout
    rules:
      - alert: OrderTimeoutNotCancelling
        # A worker that is gone reports nothing. So this also fires for a mapping that was seen in the last day and is
        # missing now, and when there is no worker at all.
        expr: |
          max by (job, mapping) (order_timeout_can_cancel) == 0
          or (max by (job, mapping) (max_over_time(order_timeout_can_cancel[1d])) unless on (job, mapping) order_timeout_can_cancel)
          or absent_over_time(order_timeout_can_cancel[1d])
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No worker can cancel orders
          description: The workers are down, or cannot use MySQL. Run `order-timeout doctor`.

      - alert: OrderTimeoutBrake
        expr: max by (job, mapping) (order_timeout_paused{by="brake"}) == 1
        labels: { severity: critical }
        annotations:
          summary: The worker has stopped itself, because the mapping seems to be wrong
          description: Run `order-timeout status` for the evidence.

      - alert: OrderTimeoutCriticalProblem
        # Covers whatever has no rule of its own here.
        expr: max by (job, mapping) (order_timeout_problems{level="critical"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The worker reports {{ $value }} critical problems"
          description: Run `order-timeout status`.

      - alert: OrderTimeoutOrdersOverdue
        expr: max by (job, mapping) (order_timeout_long_overdue_orders) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} unpaid orders are overdue by more than overdueAlert"
          description: Run `order-timeout status`.

      - alert: OrderTimeoutBreakerOpen
        expr: max by (job, mapping, step) (order_timeout_paused{by="breaker"}) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.step }} is paused by its breaker"
          description: Mend what the step calls. It resumes by itself.

      - alert: OrderTimeoutDeadLetters
        expr: max by (job, mapping, step) (order_timeout_dead_letters) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.step }} has {{ $value }} dead letters"
          description: Run `order-timeout dead-letters list --step {{ $labels.step }}`.

      - alert: OrderTimeoutLatePayments
        expr: max by (job, mapping) (order_timeout_late_payments) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} orders were paid after being cancelled"
          description: Run `order-timeout late-payments list`.

      - alert: OrderTimeoutScanStopped
        # Raise the 600 seconds if scan.cron is slower than every few minutes.
        expr: time() - max by (job, mapping) (order_timeout_last_scan_timestamp_seconds) > 600
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: No scan has finished for ten minutes
          description: Lost events go unnoticed, and the overdue count is stale. Run `order-timeout doctor`.

      - alert: OrderTimeoutLate
        expr: histogram_quantile(0.99, sum by (job, mapping, le) (rate(order_timeout_lateness_seconds_bucket[5m]))) > 30
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The p99 of lateness is {{ $value | humanizeDuration }}"
          description: Look at which trigger finds the orders, and at locks on the shop's rows.

      - alert: OrderTimeoutStepFailing
        expr: max by (job, mapping, step) (order_timeout_compensating_orders) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} orders are on the slow retries of {{ $labels.step }}"
          description: Run `order-timeout status` for the error.

      - alert: OrderTimeoutLeftPaused
        expr: max by (job, mapping) (order_timeout_paused{by="operator"}) == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: An operator's pause has lasted half an hour
          description: Run `order-timeout resume` if it was forgotten.

      - alert: OrderTimeoutOutage
        expr: max by (job, mapping, server) (order_timeout_outage) == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "A worker cannot use {{ $labels.server }}"
          description: Run `order-timeout doctor`.

      - alert: OrderTimeoutJournalUnreadable
        expr: max by (job, mapping) (order_timeout_journal_readable) == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: No worker can read its tables in time, so most of these rules are blind
          description: Check MySQL.
