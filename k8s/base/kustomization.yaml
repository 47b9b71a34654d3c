apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [home.yaml, ray.yaml, pipeline.yaml, training.yaml, api.yaml, feast.yaml, network.yaml]
configurations: [ray-references.yaml]
labels:
  - pairs: {app.kubernetes.io/part-of: kinflow}
configMapGenerator:
  - name: kinflow-settings
    literals:
      - KINFLOW_MONITORING__LOG_FORMAT=json
      - KINFLOW_MIN_RAY_WORKERS=2
      - KINFLOW_HTTP__ENABLED=false # `run` serves no HTTP; the pods of `kinflow serve` do
      - KINFLOW_TRAINING__EVERY_HOURS=0 # the CronJob trains
