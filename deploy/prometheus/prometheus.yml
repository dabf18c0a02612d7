global: {scrape_interval: 5s, evaluation_interval: 5s}
rule_files: [alerts.yml]
scrape_configs:
  - job_name: orderflow
    static_configs:
      # Add orchestrator:8080 in the styles that have one.
      - targets: ["orders:8080", "billing:8080", "fulfillment:8080", "notifications:8080"]
