apiVersion: 1
providers:
  - name: Antiphon
    type: file
    options: {path: /etc/grafana/dashboards}
