# To merge into the configuration of a Prometheus in the cluster.
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: kinflow
    scrape_interval: 15s
    authorization: {credentials_file: /etc/prometheus/secrets/kinflow-token}
    static_configs:
      - targets: ["kinflow-metrics.kinflow.svc:6580"]
