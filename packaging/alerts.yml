# Prometheus alert rules for tarn. A pipeline with nothing to read fires none. See docs/operations.md.
groups:
  - name: tarn
    rules:
      - alert: TarnLagging
        expr: min_over_time(tarn_lag_messages[10m]) > 10000 and deriv(tarn_lag_messages[10m]) >= 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is over 10,000 messages behind, and is not catching up"

      - alert: TarnCommitsStalled
        expr: tarn_commit_overdue_seconds > 300
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has read messages whose commit is over 5 minutes late"

      # Lag is measured as the pipeline polls, so the first rule cannot see this.
      - alert: TarnNotPolling
        expr: tarn_silence_seconds > 300 unless tarn_commit_overdue_seconds > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has not polled its sources for 5 minutes"

      # Without its brokers a pipeline cannot see its lag grow.
      - alert: TarnDisconnected
        expr: tarn_disconnected == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has waited for Kafka for 5 minutes"

      # A commit that fails ends the run, and the supervisor starts another.
      - alert: TarnRestarting
        expr: changes(tarn_start_time_seconds[15m]) > 3
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting; its log has the error"

      - alert: TarnDown
        expr: up{job="tarn"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: TarnRejecting
        expr: increase(tarn_rejected_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is sending rows to tarn.rejected"
