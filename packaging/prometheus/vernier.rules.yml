# SPDX-License-Identifier: MIT
# Alerts on Vernier's metrics. None rests on what one user's processes wrote: witness="user" is
# left out, and so are the jobs' own series.
groups:
  - name: vernier-fabric
    rules:
      - alert: VernierPartDown
        expr: >
          vernier_suspect_confidence_ratio{witness="daemon", silenced="false",
            kind=~"dead-link|switch|dead-host|unreachable-host"} >= 0.75
          and on (instance, job) time() - vernier_watch_timestamp_seconds < 120
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.kind }}: {{ $labels.part }}"
          description: The watcher's output has the evidence, the jobs that are hurt, and what to do next.
      - alert: VernierPartDegraded
        expr: >
          vernier_suspect_confidence_ratio{witness="daemon", silenced="false",
            kind=~"lossy-link|slow-link|slow-host|widespread"} >= 0.75
          and on (instance, job) time() - vernier_watch_timestamp_seconds < 120
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.kind }}: {{ $labels.part }}"
          description: The watcher's output has the evidence, the jobs that are hurt, and what to do next.
      - alert: VernierWatcherStopped
        expr: >
          time() - vernier_watch_timestamp_seconds >= 120
          or (last_over_time(vernier_watch_timestamp_seconds[1d]) unless vernier_watch_timestamp_seconds)
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "No verdicts from {{ $labels.instance }}, so no bad cable would be named"
      - alert: VernierEvidenceMissing
        expr: vernier_watch_troubled_daemons > 0.05 * vernier_watch_daemons
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The watcher lacks the evidence of {{ $value }} daemons"

  - name: vernier-ports
    rules:
      - alert: VernierPortDown
        expr: vernier_port_up == 0 and max_over_time(vernier_port_up[1d]) == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} on {{ $labels.instance }} is down"
      - alert: VernierAdapterFailed
        expr: increase(vernier_faults_total{kind="device"}[15m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "An adapter on {{ $labels.instance }} failed, or was removed while in use"
      - alert: VernierLinkErrors
        expr: >
          sum without (counter) (increase(vernier_port_events_total{symptom="errors"}[1h])) >= 10
        labels: { severity: warning }
        annotations:
          summary: "The link of {{ $labels.device }}/{{ $labels.port }} on {{ $labels.instance }} counts errors"
      - alert: VernierErrorCounterStuck
        expr: vernier_port_counter_saturated{symptom="errors"}
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.counter }} of {{ $labels.device }}/{{ $labels.port }} on {{ $labels.instance }} is at its maximum"
          description: Further errors go uncounted until someone resets it. Vernier never does.
      - alert: VernierPortsUnread
        expr: vernier_port_sample_age_seconds > 600
        labels: { severity: warning }
        annotations:
          summary: "An adapter on {{ $labels.instance }} has not answered for {{ $value | humanizeDuration }}"

  - name: vernier-itself
    rules:
      - alert: VernierUnreachable
        expr: up == 0 and on (instance, job) last_over_time(vernier_disabled[1d])
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Vernier on {{ $labels.instance }} cannot be scraped, so its alerts are silent"
      - alert: VernierDropping
        expr: >
          rate(vernier_source_dropped_messages_total[5m]) > 0
          or rate(vernier_source_dropped_events_total[5m]) > 0
        for: 15m
        labels: { severity: info }
        annotations:
          summary: "The source {{ $labels.source }} on {{ $labels.instance }} drops events; raise ring_size"
      - alert: VernierSpoolFailing
        expr: increase(vernier_spool_failed_writes_total[5m]) > 0 or vernier_spool_pending_dumps > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Dumps on {{ $labels.instance }} are not being stored; see \"vernierctl doctor\""
      - alert: VernierDisabled
        expr: vernier_disabled == 1
        for: 1d
        labels: { severity: info }
        annotations:
          summary: "Vernier has been disabled on {{ $labels.instance }} for a day"
