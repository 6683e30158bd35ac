# The broker, Prometheus and Grafana, to try on one machine: docker compose up --build
# All three share one network namespace, so the files under metrics/ work as they are. The ports are
# published on loopback alone, since nothing here asks for a password.
services:
  hawser:
    build: .
    command: [--allow-anonymous, --allow-plaintext, --demo-channel]
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:9851:9851
      - 127.0.0.1:9090:9090
      - 127.0.0.1:3000:3000

  prometheus:
    image: prom/prometheus:v2.53.0
    network_mode: service:hawser
    volumes:
      - ./metrics/prometheus:/etc/prometheus:ro

  grafana:
    image: grafana/grafana:11.1.0
    network_mode: service:hawser
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/grafana/dashboards/hawser/hawser.json
    volumes:
      - ./metrics/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./metrics/grafana/hawser.json:/var/lib/grafana/dashboards/hawser/hawser.json:ro
