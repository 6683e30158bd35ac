apiVersion: 1
datasources:
  - name: Hawser's Prometheus
    uid: hawser-prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      timeInterval: 5s # The scrape interval, from which Grafana derives its rate interval.
