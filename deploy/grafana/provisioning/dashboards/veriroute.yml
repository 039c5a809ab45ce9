apiVersion: 1
providers:
  - name: veriroute
    type: file
    options:
      path: /etc/grafana/dashboards
