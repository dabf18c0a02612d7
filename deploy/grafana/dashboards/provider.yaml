apiVersion: 1
providers:
  - {name: orderflow, type: file, options: {path: /etc/grafana/provisioning/dashboards}}
