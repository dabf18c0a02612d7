# docs/operations.md says what to do about each. Replicas report the same database, hence max.
groups:
  - name: orderflow
    rules:
      - alert: OrderflowOutboxLagging
        expr: max by (service) (orderflow_outbox_oldest_pending_seconds) > 30
        labels: {severity: page}
        annotations: {summary: "Events have waited over 30 s in the outbox of {{ $labels.service }}"}
      - alert: OrderflowOrderUnfinished
        expr: max(orderflow_oldest_unfinished_order_seconds) > 300
        labels: {severity: page}
        annotations: {summary: "An order has been unfinished for over 5 minutes"}
      - alert: OrderflowDeadLetters
        expr: max by (service) (orderflow_dead_letters) > 0
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.service }} has dead letters"}
      - alert: OrderflowQueueBacklog
        expr: max by (service) (orderflow_queue_messages) > 1000
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.service }} is not keeping up with its queue"}
      - alert: OrderflowRetrying
        expr: sum by (service) (rate(orderflow_retries_total[1m])) > 0
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.service }} has been retrying for 10 minutes"}
      - alert: OrderflowDatabaseDown
        expr: max by (service) (orderflow_database_up) == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.service }} cannot reach its database"}
      - alert: OrderflowServiceDown
        expr: up{job="orderflow"} == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} does not answer"}
