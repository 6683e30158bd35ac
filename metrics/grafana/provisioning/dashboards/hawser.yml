apiVersion: 1
providers:
  - name: Hawser
    type: file
    options:
      path: /var/lib/grafana/dashboards/hawser # Put hawser.json here.
