# Set the image, the storage class and Kafka here, and Redis in secrets/store.env.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kinflow
resources: [../../base, ray-budget.yaml]
images:
  - {name: kinflow, newName: registry.example.invalid/kinflow, newTag: 0.3.0}
configMapGenerator:
  - name: kinflow-settings
    behavior: merge
    literals:
      - KINFLOW_KAFKA__SERVERS=kafka.example.invalid:9093
      - KINFLOW_KAFKA__TOPICS=["events"]
      - KINFLOW_KAFKA__TLS=true
      - KINFLOW_KAFKA__SASL_MECHANISM=SCRAM-SHA-512
      - KINFLOW_KAFKA__READERS=2
      - KINFLOW_SHARDS=4
      - KINFLOW_TRAINING__WORKERS=2
secretGenerator: # k8s/make-secrets.sh writes the files
  - {name: kinflow-store, envs: [secrets/store.env]}
  - {name: kinflow-kafka, envs: [secrets/kafka.env]}
  - {name: kinflow-http, envs: [secrets/http.env]}
  - {name: kinflow-metrics, envs: [secrets/metrics.env]}
  - {name: kinflow-ray, envs: [secrets/ray.env]}
patches:
  - target: {kind: PersistentVolumeClaim, name: kinflow-home}
    patch: |
      - {op: add, path: /spec/storageClassName, value: shared}
