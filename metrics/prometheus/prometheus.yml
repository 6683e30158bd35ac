global:
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: hawser # alerts.yml selects Prometheus's and the process's series by this name.
    scrape_interval: 5s # The diagnosis covers the last few seconds.
    static_configs:
      - targets: ["127.0.0.1:9851"] # Each broker's --http-listen.
