# One job for each deployment, with a name that starts with mumd. docs/operations.md says what to do.
groups:
  - name: mumd
    rules:
      - alert: MumdDown
        expr: up{job=~"mumd.*"} == 0 or absent(up{job=~"mumd.*"})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: A worker does not answer.}
      - alert: MumdStuck
        expr: mumd_loop_silence_seconds > 300
        for: 1m
        labels: {severity: critical}
        annotations: {summary: A worker's loop has stopped turning.}
      - alert: MumdDisconnected
        expr: avg_over_time(mumd_connected[5m]) < 0.5
        for: 2m
        labels: {severity: critical}
        annotations: {summary: A worker cannot use Redis or Kafka.}
      - alert: MumdFallingBehind
        expr: sum by (job) (mumd_lag_records) > 100000 and sum by (job) (deriv(mumd_lag_records[10m])) >= 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: The backlog is large and is not shrinking.}
      - alert: MumdNoPosts
        expr: sum by (job) (rate(mumd_posts_read_total[15m])) == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Nothing has been read for half an hour.}
      - alert: MumdSkippingPosts
        expr: >-
          sum by (job) (rate(mumd_posts_skipped_total[15m]))
          / sum by (job) (rate(mumd_posts_read_total[15m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Most records are left out of the profiles.}
      - alert: MumdSlowCommits
        expr: rate(mumd_commit_seconds_sum[5m]) / rate(mumd_commit_seconds_count[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: A commit takes more than a second.}
      - alert: MumdRefusedCommits
        expr: increase(mumd_refused_commits_total[10m]) > 30
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Commits keep being refused.}
      - alert: MumdNoLearner
        expr: sum by (job) (mumd_learner) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: No worker holds the learner's lease.}
      - alert: MumdNoModel
        expr: max by (job) (mumd_posts_waiting) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: Posts are still waiting for the first model.}
      - alert: MumdSnapshotFailing
        expr: increase(mumd_snapshot_failures_total[2h]) > 0
        labels: {severity: warning}
        annotations: {summary: A snapshot could not be written.}
      - alert: MumdGapAccepted
        expr: mumd_notices_total{kind="kafka_gap"} > 0
        labels: {severity: warning}
        annotations: {summary: A worker passed over messages that Kafka no longer holds.}
