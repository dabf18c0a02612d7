# Generated from the services' declarations, by internal/shop/compose.
global: {scrape_interval: 5s, evaluation_interval: 5s}
rule_files: [alerts.yml]
scrape_configs:
  - job_name: orderflow
    static_configs:
      - targets:
          - orders:8080
          - billing:8080
          - fulfillment:8080
          - notifications:8080
          # - orchestrator:8080, in the styles that have it
