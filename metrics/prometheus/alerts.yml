groups:
  # The broker's own diagnosis. Averaging keeps a short lull from resetting the alert.
  - name: hawser-diagnosis
    rules:
      - alert: HawserBackplaneDown
        expr: avg_over_time(hawser_diagnosis{state="backplane_down"}[1m]) > 0.5
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot use Redis, so publishes fail"
          runbook_url: docs/runbook.md#backplane_down

      - alert: HawserStuckHandler
        expr: avg_over_time(hawser_diagnosis{state="stuck_handler"}[1m]) > 0.5
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has a handler that does not return"
          runbook_url: docs/runbook.md#stuck_handler

      - alert: HawserCpuBound
        expr: avg_over_time(hawser_diagnosis{state="cpu_bound"}[1m]) > 0.5
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} needs more cores, not more workers"
          runbook_url: docs/runbook.md#cpu_bound

      - alert: HawserPoolTooSmall
        expr: avg_over_time(hawser_diagnosis{state="pool_too_small"}[1m]) > 0.5
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has too few workers for its load"
          runbook_url: docs/runbook.md#pool_too_small

      - alert: HawserDeliveryBacklog
        expr: avg_over_time(hawser_diagnosis{state="delivery_backlog"}[1m]) > 0.5
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot send messages as fast as they come"
          runbook_url: docs/runbook.md#delivery_backlog

      - alert: HawserHotConnection
        expr: avg_over_time(hawser_diagnosis{state="hot_connection"}[1m]) > 0.5
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has a connection that floods its own queue"
          runbook_url: docs/runbook.md#hot_connection

      - alert: HawserSlowSubscribers
        expr: avg_over_time(hawser_diagnosis{state="slow_subscribers"}[1m]) > 0.5
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has subscribers that do not keep up"
          runbook_url: docs/runbook.md#slow_subscribers

      - alert: HawserDraining
        expr: avg_over_time(hawser_diagnosis{state="draining"}[1m]) > 0.5
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is taking long to shut down"
          runbook_url: docs/runbook.md#draining

      - alert: HawserBackplaneFull
        expr: avg_over_time(hawser_diagnosis{state="backplane_full"}[1m]) > 0.5
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot publish, because Redis is full"
          runbook_url: docs/runbook.md#backplane_full

      - alert: HawserBackplaneSlow
        expr: avg_over_time(hawser_diagnosis{state="backplane_slow"}[1m]) > 0.5
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} waits long for Redis"
          runbook_url: docs/runbook.md#backplane_slow

      - alert: HawserBackendFailing
        expr: avg_over_time(hawser_diagnosis{state="backend_failing"}[1m]) > 0.5
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has a backend that fails or hangs"
          runbook_url: docs/runbook.md#backend_failing

      - alert: HawserRailsAbsent
        expr: avg_over_time(hawser_diagnosis{state="rails_absent"}[1m]) > 0.5
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has no Rails process for its clients"
          runbook_url: docs/runbook.md#rails_absent

      - alert: HawserRailsSaturated
        expr: avg_over_time(hawser_diagnosis{state="rails_saturated"}[1m]) > 0.5
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has commands waiting for Rails"
          runbook_url: docs/runbook.md#rails_saturated

      - alert: HawserCpuStarved
        expr: avg_over_time(hawser_diagnosis{state="cpu_starved"}[1m]) > 0.5
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is short of CPU that other processes take"
          runbook_url: docs/runbook.md#cpu_starved

      - alert: HawserRecurringBursts
        expr: avg_over_time(hawser_diagnosis{state="recurring_bursts"}[1m]) > 0.5
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has bursts that keep filling its pool"
          runbook_url: docs/runbook.md#recurring_bursts

      - alert: HawserClientsRefused
        expr: avg_over_time(hawser_diagnosis{state="clients_refused"}[1m]) > 0.5
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} turns many clients away"
          runbook_url: docs/runbook.md#clients_refused

      - alert: HawserActionFailing
        expr: avg_over_time(hawser_diagnosis{state="action_failing"}[1m]) > 0.5
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has an action that mostly fails"
          runbook_url: docs/runbook.md#action_failing

      - alert: HawserReconnectStorm
        expr: avg_over_time(hawser_diagnosis{state="reconnect_storm"}[1m]) > 0.5
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has clients that keep reconnecting"
          runbook_url: docs/runbook.md#reconnect_storm

      - alert: HawserCommandsKeepFailing
        expr: avg_over_time(hawser_diagnosis{state="commands_failing"}[1m]) > 0.5
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps failing commands"
          runbook_url: docs/runbook.md#commands_failing

      - alert: HawserCommandsSlow
        expr: avg_over_time(hawser_diagnosis{state="commands_slow"}[1m]) > 0.5
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps answering commands slowly"
          runbook_url: docs/runbook.md#commands_slow

      - alert: HawserDeliveriesLate
        expr: avg_over_time(hawser_diagnosis{state="deliveries_late"}[1m]) > 0.5
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps delivering messages late"
          runbook_url: docs/runbook.md#deliveries_late

  - name: hawser-symptoms
    rules:
      - alert: HawserDown
        expr: up{job="hawser"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes"
          runbook_url: docs/runbook.md#hawserdown

      - alert: HawserRestarting
        expr: changes(process_start_time_seconds{job="hawser"}[15m]) > 2
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps restarting"
          runbook_url: docs/runbook.md#hawserrestarting

      - alert: HawserCommandsWaiting
        expr: hawser_executor_oldest_wait_seconds > 5
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} keeps commands waiting for over 5 s"
          runbook_url: docs/runbook.md#hawsercommandswaiting

      - alert: HawserCommandsFailing
        expr: >-
          sum without (code) (rate(hawser_errors_total[5m]))
          / rate(hawser_command_duration_seconds_count[5m]) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} fails more than 5% of commands"
          runbook_url: docs/runbook.md#hawsercommandsfailing

      - alert: HawserSubscribersCut
        expr: increase(hawser_disconnects_total{reason="slow_subscriber"}[5m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cut subscribers that fell too far behind"
          runbook_url: docs/runbook.md#hawsersubscriberscut

      - alert: HawserDescriptorsLow
        expr: process_open_fds{job="hawser"} / process_max_fds > 0.9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is running out of file descriptors"
          runbook_url: docs/runbook.md#hawserdescriptorslow

      - alert: HawserReloadFailing
        expr: hawser_reload_failing > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot reload its {{ $labels.source }} source"
          runbook_url: docs/runbook.md#hawserreloadfailing

      # Two weeks before, or for a short-lived certificate, in the last fifth of its life.
      - alert: HawserCertificateExpiring
        expr: >-
          (hawser_certificate_expiry_timestamp_seconds - time())
          / clamp_max(hawser_certificate_lifetime_seconds / 5, 14 * 86400) < 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has a {{ $labels.source }} certificate that is about to expire"
          runbook_url: docs/runbook.md#hawsercertificateexpiring
