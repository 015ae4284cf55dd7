# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: a healthy worker that is catching up raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="mumd"}', values: 1x60}
      - {series: 'mumd_connected{job="mumd"}', values: 1x60}
      - {series: 'mumd_learner{job="mumd"}', values: 1x60}
      - {series: 'mumd_loop_silence_seconds{job="mumd"}', values: 0x60}
      - {series: 'mumd_lag_records{job="mumd"}', values: 9000000-1000x60}
      - {series: 'mumd_posts_waiting{job="mumd"}', values: 500x5 0x54}
      - {series: 'mumd_posts_read_total{job="mumd"}', values: 0+1000x60}
      - {series: 'mumd_posts_skipped_total{job="mumd",reason="repeat"}', values: 0+50x60}
      - {series: 'mumd_commit_seconds_sum{job="mumd"}', values: 0+5x60}
      - {series: 'mumd_commit_seconds_count{job="mumd"}', values: 0+500x60}
      - {series: 'mumd_refused_commits_total{job="mumd"}', values: 0+1x60}
      - {series: 'mumd_snapshot_failures_total{job="mumd"}', values: 0x60}
    promql_expr_test:
      - {expr: 'ALERTS', eval_time: 1h, exp_samples: []}
  - name: each alert fires on its fault
    interval: 1m
    input_series:
      - {series: 'up{job="mumd"}', values: 0x60}
      - {series: 'mumd_connected{job="mumd"}', values: 0x60}
      - {series: 'mumd_learner{job="mumd"}', values: 0x60}
      - {series: 'mumd_loop_silence_seconds{job="mumd"}', values: 0+60x60}
      - {series: 'mumd_lag_records{job="mumd"}', values: 200000+1000x60}
      - {series: 'mumd_posts_waiting{job="mumd"}', values: 500x60}
      - {series: 'mumd_posts_read_total{job="mumd"}', values: 0+1000x60}
      - {series: 'mumd_posts_read_total{job="mumd-quiet"}', values: 7x60}
      - {series: 'mumd_posts_skipped_total{job="mumd",reason="repeat"}', values: 0+900x60}
      - {series: 'mumd_commit_seconds_sum{job="mumd"}', values: 0+50x60}
      - {series: 'mumd_commit_seconds_count{job="mumd"}', values: 0+10x60}
      - {series: 'mumd_refused_commits_total{job="mumd"}', values: 0+10x60}
      - {series: 'mumd_snapshot_failures_total{job="mumd"}', values: 0x30 1x29}
      - {series: 'mumd_notices_total{job="mumd",kind="kafka_gap"}', values: 1x60}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples: [{labels: "{}", value: 12}]
