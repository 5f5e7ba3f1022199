# SPDX-License-Identifier: MIT
# For "promtool test rules": what fires an alert, and what must not.
rule_files: [../../packaging/prometheus/vernier.rules.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'vernier_watch_timestamp_seconds{instance="w"}', values: 0+60x5 300x10 }
      - series: 'vernier_suspect_confidence_ratio{instance="w", kind="dead-link", part="a:1 - b:2", witness="daemon", silenced="false"}'
        values: 1x15
      - series: 'vernier_suspect_confidence_ratio{instance="w", kind="dead-link", part="framed", witness="user", silenced="false"}'
        values: 1x15
      - series: 'vernier_suspect_confidence_ratio{instance="w", kind="lossy-link", part="framed", witness="user", silenced="false"}'
        values: 1x15
      - series: 'vernier_suspect_confidence_ratio{instance="w", kind="dead-link", part="in repair", witness="daemon", silenced="true"}'
        values: 1x15
      - { series: 'vernier_port_up{instance="n", device="mlx5_0", port="1"}', values: 1 1 0x13 }
      - { series: 'vernier_port_up{instance="n", device="uncabled", port="1"}', values: 0x15 }
    promql_expr_test:
      - expr: count by (alertname, part, device) (ALERTS)
        eval_time: 4m
        exp_samples:
          - { labels: '{alertname="VernierPartDown", part="a:1 - b:2"}', value: 1 }
          - { labels: '{alertname="VernierPortDown", device="mlx5_0"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing", instance="w"})
        eval_time: 12m
        exp_samples:
          - { labels: '{alertname="VernierWatcherStopped"}', value: 1 }
  - interval: 1m
    input_series:
      - { series: 'vernier_disabled{instance="n", job="vernier"}', values: 0 0 stale }
      - { series: 'up{instance="n", job="vernier"}', values: 1 1 0x13 }
      - { series: 'up{instance="n", job="another"}', values: 0x15 }
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - { labels: '{alertname="VernierUnreachable", job="vernier"}', value: 1 }
