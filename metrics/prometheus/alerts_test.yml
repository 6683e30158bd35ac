# promtool test rules alerts_test.yml
# In each case broker a is in trouble and must alert, and broker b comes close and must not.
rule_files:
  - alerts.yml
evaluation_interval: 15s

tests:
  - interval: 15s
    input_series:
      - series: hawser_diagnosis{state="backplane_down", job="hawser", instance="a"}
        values: 0x7 1x60
      - series: hawser_diagnosis{state="backplane_down", job="hawser", instance="b"}
        values: 0x59 1 0x10
    alert_rule_test:
      - alertname: HawserBackplaneDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: hawser, instance: a, severity: critical, state: backplane_down }
            exp_annotations:
              summary: a cannot use Redis, so publishes fail
              runbook_url: docs/runbook.md#backplane_down

  - interval: 15s
    input_series:
      - series: hawser_diagnosis{state="stuck_handler", job="hawser", instance="a"}
        values: 0x7 1x60
      - series: hawser_diagnosis{state="stuck_handler", job="hawser", instance="b"}
        values: 0x59 1 0x10
    alert_rule_test:
      - alertname: HawserStuckHandler
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: hawser, instance: a, severity: critical, state: stuck_handler }
            exp_annotations:
              summary: a has a handler that does not return
              runbook_url: docs/runbook.md#stuck_handler

  - interval: 15s
    input_series:
      - series: hawser_diagnosis{state="cpu_bound", job="hawser", instance="a"}
        values: 0x7 1x60
      - series: hawser_diagnosis{state="cpu_bound", job="hawser", instance="b"}
        values: 0x59 1 0x10
    alert_rule_test:
      - alertname: HawserCpuBound
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: hawser, instance: a, severity: critical, state: cpu_bound }
            exp_annotations:
              summary: a needs more cores, not more workers
              runbook_url: docs/runbook.md#cpu_bound

  - interval: 15s
    input_series:
      - series: hawser_diagnosis{state="pool_too_small", job="hawser", instance="a"}
        values: 0x7 1x60
      - series: hawser_diagnosis{state="pool_too_small", job="hawser", instance="b"}
        values: 0x59 1 0x10
    alert_rule_test:
      - alertname: HawserPoolTooSmall
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: hawser, instance: a, severity: critical, state: pool_too_small }
            exp_annotations:
              summary: a has too few workers for its load
              runbook_url: docs/runbook.md#pool_too_small

  - interval: 15s
    input_series:
      - series: hawser_diagnosis{state="delivery_backlog", job="hawser", instance="a"}
        values: 0x7 1x60
      - series: hawser_diagnosis{state="delivery_backlog", job="hawser", instance="b"}
        values: 0x59 1 0x10
    alert_rule_test:
      - alertname: HawserDeliveryBacklog
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: hawser, instance: a, severity: critical, state: delivery_backlog }
            exp_annotations:
              summary: a cannot send messages as fast as they come
              runbook_url: docs/runbook.md#delivery_backlog

  - interval: 15s
    input_series:
      - series: hawser_diagnosis{state="hot_connection", job="hawser", instance="a"}
        values: 0x7 1x60
      - series: hawser_diagnosis{state="hot_connection", job="hawser", instance="b"}
        values: 0x59 1 0x10
    alert_rule_test:
      - alertname: HawserHotConnection
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: hawser, instance: a, severity: warning, state: hot_connection }
            exp_annotations:
              summary: a has a connection that floods its own queue
              runbook_url: docs/runbook.md#hot_connection

  - interval: 15s
    input_series:
      - series: hawser_diagnosis{state="slow_subscribers", job="hawser", instance="a"}
        values: 0x7 1x60
      - series: hawser_diagnosis{state="slow_subscribers", job="hawser", instance="b"}
        values: 0x59 1 0x10
    alert_rule_test:
      - alertname: HawserSlowSubscribers
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: hawser, instance: a, severity: warning, state: slow_subscribers }
            exp_annotations:
              summary: a has subscribers that do not keep up
              runbook_url: docs/runbook.md#slow_subscribers

  - interval: 15s
    input_series:
      - { series: 'hawser_diagnosis{state="draining", instance="a"}', values: 0x7 1x60 }
      - { series: 'hawser_diagnosis{state="draining", instance="b"}', values: 0x59 1 0x10 }
      - { series: 'hawser_diagnosis{state="backplane_full", instance="a"}', values: 0x7 1x60 }
      - { series: 'hawser_diagnosis{state="backplane_full", instance="b"}', values: 0x59 1 0x10 }
      - { series: 'hawser_diagnosis{state="backplane_slow", instance="a"}', values: 0x7 1x60 }
      - { series: 'hawser_diagnosis{state="backplane_slow", instance="b"}', values: 0x59 1 0x10 }
      - { series: 'hawser_diagnosis{state="backend_failing", instance="a"}', values: 0x7 1x60 }
      - { series: 'hawser_diagnosis{state="backend_failing", instance="b"}', values: 0x59 1 0x10 }
      - { series: 'hawser_diagnosis{state="rails_absent", instance="a"}', values: 0x7 1x60 }
      - { series: 'hawser_diagnosis{state="rails_absent", instance="b"}', values: 0x59 1 0x10 }
      - { series: 'hawser_diagnosis{state="rails_saturated", instance="a"}', values: 0x7 1x60 }
      - { series: 'hawser_diagnosis{state="rails_saturated", instance="b"}', values: 0x59 1 0x10 }
      - { series: 'hawser_diagnosis{state="cpu_starved", instance="a"}', values: 0x7 1x60 }
      - { series: 'hawser_diagnosis{state="cpu_starved", instance="b"}', values: 0x59 1 0x10 }
      - { series: 'hawser_diagnosis{state="recurring_bursts", instance="a"}', values: 0x7 1x60 }
      - { series: 'hawser_diagnosis{state="recurring_bursts", instance="b"}', values: 0x59 1 0x10 }
      - { series: 'hawser_diagnosis{state="clients_refused", instance="a"}', values: 0x7 1x60 }
      - { series: 'hawser_diagnosis{state="clients_refused", instance="b"}', values: 0x59 1 0x10 }
      - { series: 'hawser_diagnosis{state="action_failing", instance="a"}', values: 0x7 1x60 }
      - { series: 'hawser_diagnosis{state="action_failing", instance="b"}', values: 0x59 1 0x10 }
      - { series: 'hawser_diagnosis{state="reconnect_storm", instance="a"}', values: 0x7 1x60 }
      - { series: 'hawser_diagnosis{state="reconnect_storm", instance="b"}', values: 0x59 1 0x10 }
      - { series: 'hawser_diagnosis{state="commands_failing", instance="a"}', values: 0x7 1x60 }
      - { series: 'hawser_diagnosis{state="commands_failing", instance="b"}', values: 0x59 1 0x10 }
      - { series: 'hawser_diagnosis{state="commands_slow", instance="a"}', values: 0x7 1x60 }
      - { series: 'hawser_diagnosis{state="commands_slow", instance="b"}', values: 0x59 1 0x10 }
      - { series: 'hawser_diagnosis{state="deliveries_late", instance="a"}', values: 0x7 1x60 }
      - { series: 'hawser_diagnosis{state="deliveries_late", instance="b"}', values: 0x59 1 0x10 }
    alert_rule_test:
      - alertname: HawserDraining
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning, state: draining }
            exp_annotations:
              summary: a is taking long to shut down
              runbook_url: docs/runbook.md#draining
      - alertname: HawserBackplaneFull
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: critical, state: backplane_full }
            exp_annotations:
              summary: a cannot publish, because Redis is full
              runbook_url: docs/runbook.md#backplane_full
      - alertname: HawserBackplaneSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: critical, state: backplane_slow }
            exp_annotations:
              summary: a waits long for Redis
              runbook_url: docs/runbook.md#backplane_slow
      - alertname: HawserBackendFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: critical, state: backend_failing }
            exp_annotations:
              summary: a has a backend that fails or hangs
              runbook_url: docs/runbook.md#backend_failing
      - alertname: HawserRailsAbsent
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: critical, state: rails_absent }
            exp_annotations:
              summary: a has no Rails process for its clients
              runbook_url: docs/runbook.md#rails_absent
      - alertname: HawserRailsSaturated
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: critical, state: rails_saturated }
            exp_annotations:
              summary: a has commands waiting for Rails
              runbook_url: docs/runbook.md#rails_saturated
      - alertname: HawserCpuStarved
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: critical, state: cpu_starved }
            exp_annotations:
              summary: a is short of CPU that other processes take
              runbook_url: docs/runbook.md#cpu_starved
      - alertname: HawserRecurringBursts
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning, state: recurring_bursts }
            exp_annotations:
              summary: a has bursts that keep filling its pool
              runbook_url: docs/runbook.md#recurring_bursts
      - alertname: HawserClientsRefused
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: critical, state: clients_refused }
            exp_annotations:
              summary: a turns many clients away
              runbook_url: docs/runbook.md#clients_refused
      - alertname: HawserActionFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning, state: action_failing }
            exp_annotations:
              summary: a has an action that mostly fails
              runbook_url: docs/runbook.md#action_failing
      - alertname: HawserReconnectStorm
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning, state: reconnect_storm }
            exp_annotations:
              summary: a has clients that keep reconnecting
              runbook_url: docs/runbook.md#reconnect_storm
      - alertname: HawserCommandsKeepFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning, state: commands_failing }
            exp_annotations:
              summary: a keeps failing commands
              runbook_url: docs/runbook.md#commands_failing
      - alertname: HawserCommandsSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning, state: commands_slow }
            exp_annotations:
              summary: a keeps answering commands slowly
              runbook_url: docs/runbook.md#commands_slow
      - alertname: HawserDeliveriesLate
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning, state: deliveries_late }
            exp_annotations:
              summary: a keeps delivering messages late
              runbook_url: docs/runbook.md#deliveries_late

  - interval: 15s
    input_series:
      - series: up{job="hawser", instance="a"}
        values: 1x7 0x60
      - series: up{job="hawser", instance="b"}
        values: 1x59 0 1x10
    alert_rule_test:
      - alertname: HawserDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: hawser, instance: a, severity: critical }
            exp_annotations:
              summary: a does not answer scrapes
              runbook_url: docs/runbook.md#hawserdown

  - interval: 15s
    input_series:
      - series: process_start_time_seconds{job="hawser", instance="a"}
        values: 1x20 2x10 3x10 4x30
      - series: process_start_time_seconds{job="hawser", instance="b"}
        values: 1x20 2x50
    alert_rule_test:
      - alertname: HawserRestarting
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: hawser, instance: a, severity: warning }
            exp_annotations:
              summary: a keeps restarting
              runbook_url: docs/runbook.md#hawserrestarting

  - interval: 15s
    input_series:
      - series: hawser_executor_oldest_wait_seconds{job="hawser", instance="a"}
        values: 0+1x70
      - series: hawser_executor_oldest_wait_seconds{job="hawser", instance="b"}
        values: 0x59 9 0x10
    alert_rule_test:
      - alertname: HawserCommandsWaiting
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: hawser, instance: a, severity: critical }
            exp_annotations:
              summary: a keeps commands waiting for over 5 s
              runbook_url: docs/runbook.md#hawsercommandswaiting

  - interval: 15s
    input_series:
      - series: hawser_errors_total{code="INTERNAL", job="hawser", instance="a"}
        values: 0+10x70
      - series: hawser_errors_total{code="INTERNAL", job="hawser", instance="b"}
        values: 0+1x70
      - series: hawser_command_duration_seconds_count{job="hawser", instance="a"}
        values: 0+100x70
      - series: hawser_command_duration_seconds_count{job="hawser", instance="b"}
        values: 0+100x70
    alert_rule_test:
      - alertname: HawserCommandsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: hawser, instance: a, severity: warning }
            exp_annotations:
              summary: a fails more than 5% of commands
              runbook_url: docs/runbook.md#hawsercommandsfailing

  - interval: 15s
    input_series:
      - series: hawser_disconnects_total{reason="slow_subscriber", job="hawser", instance="a"}
        values: 0x50 1x20
      - series: hawser_disconnects_total{reason="slow_subscriber", job="hawser", instance="b"}
        values: 3x70
    alert_rule_test:
      - alertname: HawserSubscribersCut
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: hawser, instance: a, severity: warning, reason: slow_subscriber }
            exp_annotations:
              summary: a cut subscribers that fell too far behind
              runbook_url: docs/runbook.md#hawsersubscriberscut

  - interval: 15s
    input_series:
      - series: process_open_fds{job="hawser", instance="a"}
        values: 950x70
      - series: process_open_fds{job="hawser", instance="b"}
        values: 500x70
      - series: process_max_fds{job="hawser", instance="a"}
        values: 1000x70
      - series: process_max_fds{job="hawser", instance="b"}
        values: 1000x70
    alert_rule_test:
      - alertname: HawserDescriptorsLow
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: hawser, instance: a, severity: warning }
            exp_annotations:
              summary: a is running out of file descriptors
              runbook_url: docs/runbook.md#hawserdescriptorslow

  - interval: 15s
    input_series:
      - series: hawser_reload_failing{source="tls", job="hawser", instance="a"}
        values: 0x20 1x50
      - series: hawser_reload_failing{source="tls", job="hawser", instance="mended"}
        values: 0x45 1x10 0x15
    alert_rule_test:
      - alertname: HawserReloadFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: hawser, instance: a, severity: warning, source: tls }
            exp_annotations:
              summary: a cannot reload its tls source
              runbook_url: docs/runbook.md#hawserreloadfailing

  # 10 of 90 days are left; 30 of 90; 12 of 24 hours; and there is no certificate.
  - interval: 15s
    input_series:
      - series: hawser_certificate_expiry_timestamp_seconds{source="tls", job="hawser", instance="a"}
        values: 864000x70
      - series: hawser_certificate_lifetime_seconds{source="tls", job="hawser", instance="a"}
        values: 7776000x70
      - series: hawser_certificate_expiry_timestamp_seconds{source="tls", job="hawser", instance="b"}
        values: 2592000x70
      - series: hawser_certificate_lifetime_seconds{source="tls", job="hawser", instance="b"}
        values: 7776000x70
      - series: hawser_certificate_expiry_timestamp_seconds{source="tls", job="hawser", instance="c"}
        values: 43200x70
      - series: hawser_certificate_lifetime_seconds{source="tls", job="hawser", instance="c"}
        values: 86400x70
      - series: hawser_certificate_expiry_timestamp_seconds{source="tls", job="hawser", instance="d"}
        values: Inf+0x70
      - series: hawser_certificate_lifetime_seconds{source="tls", job="hawser", instance="d"}
        values: Inf+0x70
    alert_rule_test:
      - alertname: HawserCertificateExpiring
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: hawser, instance: a, severity: critical, source: tls }
            exp_annotations:
              summary: a has a tls certificate that is about to expire
              runbook_url: docs/runbook.md#hawsercertificateexpiring
