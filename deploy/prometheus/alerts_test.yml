# promtool test rules alerts_test.yml. Each series is healthy for two minutes, and then is not.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'orderflow_outbox_oldest_pending_seconds{service="orders",instance="a"}', values: "0 30 60+60x20"}
      - {series: 'orderflow_outbox_oldest_pending_seconds{service="orders",instance="b"}', values: "0 30 60+60x20"}
      - {series: 'orderflow_oldest_unfinished_order_seconds{service="orders"}', values: "0 300 360+60x20"}
      - {series: 'orderflow_dead_letters{service="billing"}', values: "0 0 1x20"}
      - {series: 'orderflow_queue_messages{service="billing"}', values: "0 1000 5000x20"}
      - {series: 'orderflow_retries_total{service="notifications"}', values: "0 0 5+5x20"}
      - {series: 'orderflow_database_up{service="billing"}', values: "1 1 0x20"}
      - {series: 'up{job="orderflow",instance="billing:8080"}', values: "1 1 0x20"}
    promql_expr_test:
      - {expr: "count(ALERTS) or vector(0)", eval_time: 1m, exp_samples: [{labels: "{}", value: 0}]}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="OrderflowOutboxLagging"}', value: 1}
          - {labels: '{alertname="OrderflowOrderUnfinished"}', value: 1}
          - {labels: '{alertname="OrderflowDeadLetters"}', value: 1}
          - {labels: '{alertname="OrderflowQueueBacklog"}', value: 1}
          - {labels: '{alertname="OrderflowRetrying"}', value: 1}
          - {labels: '{alertname="OrderflowDatabaseDown"}', value: 1}
          - {labels: '{alertname="OrderflowServiceDown"}', value: 1}
