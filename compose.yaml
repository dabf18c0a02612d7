# docker compose up --build, then open http://127.0.0.1:8080 (any user name, password "local-token").
# The passwords here are for this machine only: every port is published on 127.0.0.1.
# Other styles and the dashboards: docker compose --env-file deploy/compose/NAME.env up --build
# Generated from the services' declarations and internal/shop/compose/compose.yaml.tmpl.
name: orderflow

x-environment: &environment
  ORDERFLOW_STYLE: ${ORDERFLOW_STYLE:-choreography}
  ORDERFLOW_LISTEN: 0.0.0.0:8080
  ORDERFLOW_ALLOWED_HOSTS: orders,billing,fulfillment,notifications,gateway,orchestrator
  ORDERFLOW_ADMIN_TOKEN: local-token
  ORDERFLOW_AMQP_URL: amqp://orderflow:orderflow@rabbitmq:5672/
  ORDERFLOW_TEMPORAL_ADDRESS: temporal:7233
  OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}

# The services wait for their servers by themselves; depends_on only keeps the first log lines calm.
x-service: &service
  build: .
  restart: unless-stopped
  read_only: true
  depends_on:
    postgres: {condition: service_healthy}
    rabbitmq: {condition: service_healthy}
  healthcheck:
    test: [CMD, /bin/orderflow, ready]
    interval: 5s
    start_period: 30s

services:
  console:
    <<: *service
    command: [serve, console]
    environment:
      <<: *environment
      ORDERFLOW_DIR: /stack
    read_only: false # compose writes an inline config into the container
    configs: [{source: stack, target: /stack/stack.json}]
    ports: ["127.0.0.1:8080:8080"]

  orders:
    <<: *service
    command: [serve, orders]
    environment:
      <<: *environment
      ORDERFLOW_DATABASE_URL: postgres://orderflow:orderflow@postgres:5432/orders?sslmode=disable
    ports: ["127.0.0.1:8081:8080"]

  billing:
    <<: *service
    command: [serve, billing]
    environment:
      <<: *environment
      ORDERFLOW_DATABASE_URL: postgres://orderflow:orderflow@postgres:5432/billing?sslmode=disable
      ORDERFLOW_GATEWAY_URL: http://gateway:8080
      ORDERFLOW_GATEWAY_TOKEN: local-token
    ports: ["127.0.0.1:8082:8080"]

  fulfillment:
    <<: *service
    command: [serve, fulfillment]
    environment:
      <<: *environment
      ORDERFLOW_DATABASE_URL: postgres://orderflow:orderflow@postgres:5432/fulfillment?sslmode=disable
    ports: ["127.0.0.1:8083:8080"]

  notifications:
    <<: *service
    command: [serve, notifications]
    environment:
      <<: *environment
      ORDERFLOW_DATABASE_URL: postgres://orderflow:orderflow@postgres:5432/notifications?sslmode=disable
      ORDERFLOW_SMTP_URL: smtp://mailpit:1025
    ports: ["127.0.0.1:8084:8080"]

  gateway:
    <<: *service
    command: [serve, gateway]
    environment:
      <<: *environment
      ORDERFLOW_DATABASE_URL: postgres://orderflow:orderflow@postgres:5432/gateway?sslmode=disable
    ports: ["127.0.0.1:8085:8080"]

  orchestrator:
    <<: *service
    profiles: [orchestration, temporal]
    command: [serve, orchestrator]
    environment:
      <<: *environment
      ORDERFLOW_DATABASE_URL: postgres://orderflow:orderflow@postgres:5432/orchestrator?sslmode=disable
    ports: ["127.0.0.1:8086:8080"]

  postgres:
    image: postgres:18.6-alpine
    command: [postgres, -c, max_connections=300]
    restart: unless-stopped
    environment: {POSTGRES_USER: orderflow, POSTGRES_PASSWORD: orderflow}
    volumes:
      - postgres:/var/lib/postgresql
      - ./deploy/compose/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    ports: ["127.0.0.1:8432:5432"]
    healthcheck:
      # Over TCP, because the server that runs the init script listens only on its socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, orderflow]
      interval: 2s
      start_period: 60s

  rabbitmq:
    image: rabbitmq:4.3.6-alpine
    hostname: rabbitmq # the node's name, and so the folder of its data, follow from it
    restart: unless-stopped
    environment: {RABBITMQ_DEFAULT_USER: orderflow, RABBITMQ_DEFAULT_PASS: orderflow}
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    ports: ["127.0.0.1:8672:5672"]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "5672"]
      interval: 5s
      start_period: 60s

  mailpit:
    image: axllent/mailpit:v1.33.1
    restart: unless-stopped
    environment: {MP_DATABASE: /data/mailpit.db}
    volumes: ["mailpit:/data"]
    ports: ["127.0.0.1:8025:8025"]
    healthcheck:
      test: [CMD, /mailpit, readyz]
      interval: 5s

  temporal:
    image: temporalio/temporal:1.5.1
    profiles: [temporal]
    command: [server, start-dev, --ip, 0.0.0.0, --db-filename, /home/temporal/temporal.db]
    restart: unless-stopped
    volumes: ["temporal:/home/temporal"]
    ports: ["127.0.0.1:7233:7233", "127.0.0.1:8233:8233"]
    healthcheck:
      test: [CMD, temporal, operator, cluster, health]
      interval: 5s

  prometheus:
    image: prom/prometheus:v3.16.0
    profiles: [observability]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:13.3.1
    profiles: [observability]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/orderflow.json
    volumes: ["./deploy/grafana:/etc/grafana/provisioning:ro"]
    ports: ["127.0.0.1:3000:3000"]

  jaeger:
    image: jaegertracing/jaeger:2.22.0
    profiles: [observability]
    ports: ["127.0.0.1:16686:16686"]

# Each style keeps its own data.
volumes:
  postgres: {name: "orderflow-${ORDERFLOW_STYLE:-choreography}_postgres"}
  rabbitmq: {name: "orderflow-${ORDERFLOW_STYLE:-choreography}_rabbitmq"}
  mailpit: {name: "orderflow-${ORDERFLOW_STYLE:-choreography}_mailpit"}
  temporal: {name: "orderflow-${ORDERFLOW_STYLE:-choreography}_temporal"}
  prometheus: {name: "orderflow-${ORDERFLOW_STYLE:-choreography}_prometheus"}

configs:
  stack:
    content: |
      {"namespace": "orderflow", "admin_token": "local-token", "console_url": "http://127.0.0.1:8080",
       "amqp_urls": ["amqp://orderflow:orderflow@rabbitmq:5672/"], "temporal_address": "temporal:7233",
       "styles": {"${ORDERFLOW_STYLE:-choreography}": {
        "orders": {"urls": ["http://orders:8080"], "database_url": "postgres://orderflow:orderflow@postgres:5432/orders?sslmode=disable"},
        "billing": {"urls": ["http://billing:8080"], "database_url": "postgres://orderflow:orderflow@postgres:5432/billing?sslmode=disable"},
        "fulfillment": {"urls": ["http://fulfillment:8080"], "database_url": "postgres://orderflow:orderflow@postgres:5432/fulfillment?sslmode=disable"},
        "notifications": {"urls": ["http://notifications:8080"], "database_url": "postgres://orderflow:orderflow@postgres:5432/notifications?sslmode=disable"},
        "gateway": {"urls": ["http://gateway:8080"], "database_url": "postgres://orderflow:orderflow@postgres:5432/gateway?sslmode=disable"},
        "orchestrator": {"urls": ["http://orchestrator:8080"], "database_url": "postgres://orderflow:orderflow@postgres:5432/orchestrator?sslmode=disable"}}}}
