apiVersion: 1
providers:
  - name: areamesh
    type: file
    options:
      path: /etc/grafana/dashboards
