# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: other jobs do not stand in for gampo
    interval: 1m
    input_series:
      - {series: 'up{job="node", instance="a"}', values: 1x30}
      - {series: 'up{job="gampo", instance="a"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: GampoMissing, eval_time: 10m, exp_alerts: []}
      - {alertname: GampoMissing, eval_time: 14m, exp_alerts: []}
      - alertname: GampoMissing
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Prometheus knows of no gampo instance."}

  - name: only a gampo target that stays down counts
    interval: 1m
    input_series:
      - {series: 'up{job="gampo", instance="a"}', values: 0x10}
      - {series: 'up{job="gampo", instance="b"}', values: 1 0 0 1x7}
      - {series: 'up{job="node", instance="a"}', values: 0x10}
    alert_rule_test:
      - {alertname: GampoDown, eval_time: 4m, exp_alerts: []}
      - alertname: GampoDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: gampo, instance: a}
            exp_annotations: {summary: "a does not answer."}

  - name: a slow start is not an outage
    interval: 1m
    input_series:
      - {series: 'gampo_ready{job="gampo", instance="a"}', values: 0x15}
      - {series: 'gampo_ready{job="gampo", instance="b"}', values: 0x8 1x6}
    alert_rule_test:
      - {alertname: GampoNotReady, eval_time: 9m, exp_alerts: []}
      - alertname: GampoNotReady
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, job: gampo, instance: a}
            exp_annotations: {summary: "a is not ready; its /readyz says why."}

  - name: a failover is quiet, and a lasting gap is not
    interval: 1m
    input_series:
      - {series: 'gampo_learner_active{job="gampo", instance="a"}', values: 1 1 0x20}
      - {series: 'gampo_learner_active{job="gampo", instance="b"}', values: 0 0 0 1x6 0x12}
    alert_rule_test:
      - {alertname: GampoNoActiveLearner, eval_time: 8m, exp_alerts: []}
      - alertname: GampoNoActiveLearner
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, job: gampo}
            exp_annotations: {summary: "No instance is learning from feedback or publishing alerts."}

  - name: lag is not summed over the instances
    interval: 1m
    input_series:
      - {series: 'gampo_consumer_lag_records{job="gampo", instance="a", topic="messages"}', values: 20000x15}
      - {series: 'gampo_consumer_lag_records{job="gampo", instance="a", topic="feedback"}', values: 6000x15}
      - {series: 'gampo_consumer_lag_records{job="gampo", instance="b", topic="feedback"}', values: 6000x15}
    alert_rule_test:
      - {alertname: GampoLagging, eval_time: 9m, exp_alerts: []}
      - alertname: GampoLagging
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: gampo, topic: messages}
            exp_annotations: {summary: "gampo is far behind on messages."}

  - name: a slow tenth fires, and a slow thousandth does not
    interval: 1m
    input_series:
      - {series: 'gampo_end_to_end_seconds_bucket{job="gampo", instance="a", le="1.0"}', values: 0+900x20}
      - {series: 'gampo_end_to_end_seconds_bucket{job="gampo", instance="a", le="60.0"}', values: 0+900x20}
      - {series: 'gampo_end_to_end_seconds_bucket{job="gampo", instance="a", le="+Inf"}', values: 0+1000x20}
      - {series: 'gampo_end_to_end_seconds_bucket{job="gampo-quiet", instance="a", le="1.0"}', values: 0+999x20}
      - {series: 'gampo_end_to_end_seconds_bucket{job="gampo-quiet", instance="a", le="60.0"}', values: 0+999x20}
      - {series: 'gampo_end_to_end_seconds_bucket{job="gampo-quiet", instance="a", le="+Inf"}', values: 0+1000x20}
    alert_rule_test:
      - {alertname: GampoSlowVerdicts, eval_time: 10m, exp_alerts: []}
      - alertname: GampoSlowVerdicts
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, job: gampo}
            exp_annotations: {summary: "More than 1% of messages wait over 30 s for a verdict."}

  - name: a single restart is quiet
    interval: 1m
    input_series:
      - {series: 'gampo_worker_restarts_total{job="gampo", instance="a", worker="learn"}', values: 0+1x15}
      - {series: 'gampo_worker_restarts_total{job="gampo", instance="a", worker="index"}', values: 0 1x14}
    alert_rule_test:
      - {alertname: GampoWorkerRestarting, eval_time: 3m, exp_alerts: []}
      - alertname: GampoWorkerRestarting
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: gampo, instance: a, worker: learn}
            exp_annotations: {summary: "The learn worker of a keeps starting again."}

  - name: one gap in the offsets fires
    interval: 1m
    input_series:
      - {series: 'gampo_dead_letters_total{job="gampo", instance="a", reason="offsets_lost"}', values: 0x5 1x5}
      - {series: 'gampo_dead_letters_total{job="gampo", instance="a", reason="bad_json"}', values: 0+1x10}
    alert_rule_test:
      - {alertname: GampoRecordsLost, eval_time: 5m, exp_alerts: []}
      - alertname: GampoRecordsLost
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, job: gampo}
            exp_annotations: {summary: "Records left Kafka before gampo had read them."}

  - name: a trickle of dead letters is quiet
    interval: 1m
    input_series:
      - {series: 'gampo_dead_letters_total{job="gampo", instance="a", reason="bad_json"}', values: 0+2x15}
      - {series: 'gampo_dead_letters_total{job="gampo", instance="a", reason="empty"}', values: 500 501x14}
    alert_rule_test:
      - {alertname: GampoDeadLetters, eval_time: 3m, exp_alerts: []}
      - alertname: GampoDeadLetters
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: gampo, reason: bad_json}
            exp_annotations: {summary: "Records are being refused as bad_json."}

  - name: retries are quiet until a post is given up
    interval: 1m
    input_series:
      - {series: 'gampo_webhook_posts_total{job="gampo", instance="a", webhook="newsroom", outcome="retried"}', values: 0+1x10}
      - {series: 'gampo_webhook_posts_total{job="gampo", instance="a", webhook="newsroom", outcome="failed"}', values: 0x5 1x5}
    alert_rule_test:
      - {alertname: GampoWebhookFailing, eval_time: 5m, exp_alerts: []}
      - alertname: GampoWebhookFailing
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, job: gampo, webhook: newsroom}
            exp_annotations: {summary: "Alerts could not be posted to newsroom."}

  - name: a classifier that has since been trained is quiet
    interval: 1m
    input_series:
      - {series: 'gampo_messages_total{job="gampo", instance="a", classifier="topic", label="none"}', values: 0+10x20}
      - {series: 'gampo_messages_total{job="gampo", instance="a", classifier="spam", label="none"}', values: 0 10x19}
      - {series: 'gampo_messages_total{job="gampo", instance="a", classifier="spam", label="ham"}', values: 0+10x20}
    alert_rule_test:
      - {alertname: GampoUntrained, eval_time: 10m, exp_alerts: []}
      - alertname: GampoUntrained
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, job: gampo, classifier: topic}
            exp_annotations: {summary: "topic gives verdicts without a label."}

  - name: corrections add up across a failover, and a few or old ones are quiet
    interval: 1m
    input_series:
      - {series: 'gampo_messages_total{job="gampo", instance="a", classifier="spam", label="ham"}', values: 0+100x60}
      - {series: 'gampo_corrections_total{job="gampo", instance="a", classifier="spam"}', values: 0+8x25 200x34}
      - {series: 'gampo_corrections_total{job="gampo", instance="b", classifier="spam"}', values: 0x24 0+8x35}
      - {series: 'gampo_messages_total{job="gampo", instance="a", classifier="rare", label="ham"}', values: 0+1x60}
      - {series: 'gampo_corrections_total{job="gampo", instance="a", classifier="rare"}', values: 0 10x59}
      - {series: 'gampo_messages_total{job="gampo", instance="a", classifier="mended", label="ham"}', values: 0+100x60}
      - {series: 'gampo_corrections_total{job="gampo", instance="a", classifier="mended"}', values: 9000+1x60}
    alert_rule_test:
      - {alertname: GampoManyCorrections, eval_time: 20m, exp_alerts: []}
      - alertname: GampoManyCorrections
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, job: gampo, classifier: spam}
            exp_annotations: {summary: "More than 5% of the verdicts of spam are being corrected."}

  - name: watches and new classifiers are not called skewed
    interval: 1m
    input_series:
      - {series: 'gampo_lessons{job="gampo", instance="a", classifier="spam", label="ham"}', values: 10x65}
      - {series: 'gampo_lessons{job="gampo", instance="a", classifier="spam", label="spam"}', values: 2000x65}
      - {series: 'gampo_lessons{job="gampo", instance="a", classifier="new", label="ham"}', values: 0x65}
      - {series: 'gampo_lessons{job="gampo", instance="a", classifier="new", label="spam"}', values: 5x65}
      - {series: 'gampo_lessons{job="gampo", instance="a", classifier="harbours", label="relevant"}', values: 1x65}
      - {series: 'gampo_lessons{job="gampo", instance="a", classifier="harbours", label="irrelevant"}', values: 500x65}
      - {series: 'gampo_corrections_total{job="gampo", instance="a", classifier="spam"}', values: 0x65}
      - {series: 'gampo_corrections_total{job="gampo", instance="a", classifier="new"}', values: 0x65}
    alert_rule_test:
      - {alertname: GampoClassSkew, eval_time: 55m, exp_alerts: []}
      - alertname: GampoClassSkew
        eval_time: 62m
        exp_alerts:
          - exp_labels: {severity: info, job: gampo, classifier: spam}
            exp_annotations: {summary: "One label of spam has over 100 times the lessons of another."}

  - name: models add up, and instances do not
    interval: 1m
    input_series:
      - {series: 'gampo_model_bytes{job="gampo", instance="a", classifier="spam"}', values: 95x65}
      - {series: 'gampo_model_bytes{job="gampo", instance="a", classifier="topic"}', values: 95x65}
      - {series: 'gampo_model_limit_bytes{job="gampo", instance="a"}', values: 200x65}
      - {series: 'gampo_model_bytes{job="gampo-quiet", instance="a", classifier="spam"}', values: 150x65}
      - {series: 'gampo_model_limit_bytes{job="gampo-quiet", instance="a"}', values: 200x65}
      - {series: 'gampo_model_bytes{job="gampo-quiet", instance="b", classifier="spam"}', values: 150x65}
      - {series: 'gampo_model_limit_bytes{job="gampo-quiet", instance="b"}', values: 200x65}
    alert_rule_test:
      - {alertname: GampoModelNearLimit, eval_time: 55m, exp_alerts: []}
      - alertname: GampoModelNearLimit
        eval_time: 62m
        exp_alerts:
          - exp_labels: {severity: info, job: gampo}
            exp_annotations: {summary: "The models take over 90% of limits.model_mb."}

  - name: steady expiry is quiet
    interval: 1m
    input_series:
      - {series: 'gampo_lessons{job="gampo", instance="a", classifier="spam", label="ham"}', values: 1000x60}
      - {series: 'gampo_lessons{job="gampo", instance="b", classifier="spam", label="ham"}', values: 1000x60}
      - {series: 'gampo_lessons_expired_total{job="gampo", instance="a", classifier="spam", label="ham"}', values: 0+3x60}
      - {series: 'gampo_lessons{job="gampo", instance="a", classifier="topic", label="ship"}', values: 1000x60}
      - {series: 'gampo_lessons_expired_total{job="gampo", instance="a", classifier="topic", label="ship"}', values: 0+1x60}
    alert_rule_test:
      - {alertname: GampoLessonsExpiringFast, eval_time: 20m, exp_alerts: []}
      - alertname: GampoLessonsExpiringFast
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, job: gampo, classifier: spam}
            exp_annotations: {summary: "Over a tenth of the lessons of spam expired within an hour."}

  - name: waiting feedback is not summed over the instances
    interval: 1m
    input_series:
      - {series: 'gampo_waiting_feedback{job="gampo", instance="a"}', values: 1500x20}
      - {series: 'gampo_waiting_feedback{job="gampo-quiet", instance="a"}', values: 800x20}
      - {series: 'gampo_waiting_feedback{job="gampo-quiet", instance="b"}', values: 800x20}
    alert_rule_test:
      - {alertname: GampoFeedbackWaiting, eval_time: 14m, exp_alerts: []}
      - alertname: GampoFeedbackWaiting
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: gampo}
            exp_annotations: {summary: "Much feedback names messages that have no verdict."}

  - name: duplicates are quiet
    interval: 1m
    input_series:
      - {series: 'gampo_alerts_suppressed_total{job="gampo", instance="a", watch="harbours", reason="duplicate"}', values: 0+5x10}
      - {series: 'gampo_alerts_suppressed_total{job="gampo", instance="a", watch="harbours", reason="rate_cap"}', values: 0x5 3x5}
    alert_rule_test:
      - {alertname: GampoWatchCapped, eval_time: 5m, exp_alerts: []}
      - alertname: GampoWatchCapped
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: info, job: gampo, watch: harbours}
            exp_annotations: {summary: "The rate cap of harbours is holding back alerts."}

  - name: a feed may fail twice
    interval: 1m
    input_series:
      - {series: 'gampo_feed_failures{job="gampo", instance="a", feed="coast"}', values: 0 1 2 0 1 2 3}
    alert_rule_test:
      - {alertname: GampoFeedFailing, eval_time: 5m, exp_alerts: []}
      - alertname: GampoFeedFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: gampo, feed: coast}
            exp_annotations: {summary: "Feed coast has failed three polls in a row."}
