# docs/metrics.md says what to do about each. One job is one installation, and its name starts with "gampo".
groups:
  - name: gampo-service
    rules:
      - alert: GampoMissing
        expr: (count(up{job=~"gampo.*"}) or vector(0)) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus knows of no gampo instance.

      - alert: GampoDown
        expr: up{job=~"gampo.*"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: GampoNotReady
        expr: gampo_ready == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not ready; its /readyz says why."

      - alert: GampoNoActiveLearner
        expr: sum by (job) (gampo_learner_active) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No instance is learning from feedback or publishing alerts.

      # Every instance reports the whole group's lag, so a sum would count it several times.
      - alert: GampoLagging
        expr: max by (job, topic) (gampo_consumer_lag_records) > 10000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "gampo is far behind on {{ $labels.topic }}."

      - alert: GampoSlowVerdicts
        expr: histogram_quantile(0.99, sum by (job, le) (rate(gampo_end_to_end_seconds_bucket[5m]))) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of messages wait over 30 s for a verdict.

      - alert: GampoWorkerRestarting
        expr: increase(gampo_worker_restarts_total[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.worker }} worker of {{ $labels.instance }} keeps starting again."

      - alert: GampoRecordsLost
        expr: sum by (job) (increase(gampo_dead_letters_total{reason="offsets_lost"}[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: Records left Kafka before gampo had read them.

      - alert: GampoDeadLetters
        expr: sum by (job, reason) (increase(gampo_dead_letters_total[15m])) > 10
        labels: {severity: warning}
        annotations:
          summary: "Records are being refused as {{ $labels.reason }}."

      - alert: GampoWebhookFailing
        expr: sum by (job, webhook) (increase(gampo_webhook_posts_total{outcome="failed"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Alerts could not be posted to {{ $labels.webhook }}."

  - name: gampo-model
    rules:
      - alert: GampoUntrained
        expr: sum by (job, classifier) (rate(gampo_messages_total{label="none"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.classifier }} gives verdicts without a label."

      # A correction is counted by whichever instance was the active learner, so the instances add up.
      - alert: GampoManyCorrections
        expr: |
          sum by (job, classifier) (increase(gampo_corrections_total[6h]))
            / sum by (job, classifier) (increase(gampo_messages_total[6h])) > 0.05
          and sum by (job, classifier) (increase(gampo_corrections_total[6h])) > 20
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "More than 5% of the verdicts of {{ $labels.classifier }} are being corrected."

      # The last line leaves out watches, which are skewed by nature.
      - alert: GampoClassSkew
        expr: |
          max by (job, classifier) (gampo_lessons)
            / clamp_min(min by (job, classifier) (gampo_lessons), 1) > 100
          and on (job, classifier) gampo_corrections_total
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "One label of {{ $labels.classifier }} has over 100 times the lessons of another."

      - alert: GampoModelNearLimit
        expr: max by (job) (sum by (job, instance) (gampo_model_bytes) / on (job, instance) gampo_model_limit_bytes) > 0.9
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The models take over 90% of limits.model_mb.

      - alert: GampoLessonsExpiringFast
        expr: |
          sum by (job, classifier) (increase(gampo_lessons_expired_total[1h]))
            / sum by (job, classifier) (max by (job, classifier, label) (gampo_lessons)) > 0.1
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of the lessons of {{ $labels.classifier }} expired within an hour."

      - alert: GampoFeedbackWaiting
        expr: max by (job) (gampo_waiting_feedback) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Much feedback names messages that have no verdict.

      - alert: GampoWatchCapped
        expr: sum by (job, watch) (increase(gampo_alerts_suppressed_total{reason="rate_cap"}[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: "The rate cap of {{ $labels.watch }} is holding back alerts."

      - alert: GampoFeedFailing
        expr: max by (job, feed) (gampo_feed_failures) > 2
        labels: {severity: warning}
        annotations:
          summary: "Feed {{ $labels.feed }} has failed three polls in a row."
