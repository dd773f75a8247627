apiVersion: 1
providers:
  - name: gampo
    type: file
    options:
      path: /etc/grafana/dashboards
