# Prometheus rules. docs/operations.md says what to do about each.
groups:
  - name: kinflow
    rules:
      - alert: KinflowNotScraped
        expr: absent(kinflow_pipeline_up)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "No metrics arrive from kinflow, so no other alert can fire."}
      - alert: KinflowPipelineDown
        expr: kinflow_pipeline_up == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "No pipeline is running. Features are served, and grow stale."}
      - alert: KinflowPipelineHung
        expr: max_over_time(kinflow_pipeline_hung[15m]) == 1
        labels: {severity: critical}
        annotations: {summary: "The pipeline has stopped making progress."}
      - alert: KinflowReloading
        expr: increase(kinflow_reloads_total[30m]) > 2.5
        labels: {severity: warning}
        annotations: {summary: "The pipeline keeps reloading from the journal."}
      - alert: KinflowStoreAway
        expr: kinflow_outage_seconds{of="store"} > 60
        labels: {severity: critical}
        annotations: {summary: "The online store has been away for {{ $value | humanizeDuration }}."}
      - alert: KinflowKafkaAway
        expr: kinflow_outage_seconds{of="kafka"} > 120
        labels: {severity: critical}
        annotations: {summary: "Kafka has been away for {{ $value | humanizeDuration }}."}
      - alert: KinflowSchemaRegistryAway
        expr: kinflow_outage_seconds{of="schema_registry"} > 120
        labels: {severity: critical}
        annotations: {summary: "The schema registry has been away for {{ $value | humanizeDuration }}, and partitions wait."}
      - alert: KinflowJetstreamAway
        expr: kinflow_outage_seconds{of="jetstream"} > 120
        labels: {severity: critical}
        annotations: {summary: "Jetstream has been away for {{ $value | humanizeDuration }}."}
      - alert: KinflowDiskFull
        expr: kinflow_outage_seconds{of="disk"} > 0
        labels: {severity: critical}
        annotations: {summary: "The home's disk is full, and ingestion waits."}
      - alert: KinflowDiskFilling
        expr: kinflow_disk_free_bytes / kinflow_disk_size_bytes < 0.25
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of the home's disk is free."}
      - alert: KinflowFallingBehind
        expr: sum without (partition) (kinflow_lag_records) > 100000
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanize }} records of {{ $labels.topic }} are unread."}
      - alert: KinflowStale
        expr: kinflow_freshness_seconds > 60
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Events have waited {{ $value | humanizeDuration }} to be published."}
      - alert: KinflowRejecting
        expr: sum without (cause) (rate(kinflow_rejected_total[10m])) > 0.01 * rate(kinflow_events_total[10m])
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "More than one record is rejected for each hundred accepted."}
      - alert: KinflowErasureLate
        expr: kinflow_unpurged_erasure_age_seconds > 0.9 * kinflow_erasure_deadline_seconds
        labels: {severity: critical}
        annotations: {summary: "A user who was erased {{ $value | humanizeDuration }} ago is still in stored files."}
      - alert: KinflowJobFailed
        expr: kinflow_job_failed == 1
        labels: {severity: warning}
        annotations: {summary: "The last {{ $labels.name }} job failed. The promoted version goes on serving."}
      - alert: KinflowModelOld
        expr: kinflow_model_age_seconds > 7 * 86400
        labels: {severity: warning}
        annotations: {summary: "The promoted {{ $labels.model }} version is {{ $value | humanizeDuration }} old."}
      - alert: KinflowModelWeak
        expr: kinflow_model_quality{model="demographics", metric="gender_auc"} < 0.6
        labels: {severity: warning}
        annotations: {summary: "The promoted model's gender AUC is {{ $value | humanize }}."}
      - alert: KinflowScoresDrifting
        expr: kinflow_score_drift > 0.25
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "The served values of {{ $labels.feature }} differ from the last day's."}
