# For a cluster of one node, with a Kafka and a Valkey of its own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kinflow
resources: [../../base, kafka.yaml, valkey.yaml]
images:
  - {name: kinflow, newTag: dev}
configMapGenerator:
  - name: kinflow-settings
    behavior: merge
    literals:
      - KINFLOW_KAFKA__SERVERS=kafka:9092
      - KINFLOW_KAFKA__TOPICS=["events"]
      - KINFLOW_MIN_RAY_WORKERS=1
      - KINFLOW_SHARDS=1
secretGenerator: # k8s/make-secrets.sh writes the files
  - {name: kinflow-store, envs: [secrets/store.env]}
  - {name: kinflow-kafka, envs: [secrets/kafka.env]}
  - {name: kinflow-http, envs: [secrets/http.env]}
  - {name: kinflow-metrics, envs: [secrets/metrics.env]}
  - {name: kinflow-ray, envs: [secrets/ray.env]}
patches:
  - {target: {kind: RayCluster}, path: small-ray.yaml}
  - target: {kind: PersistentVolumeClaim, name: kinflow-home}
    patch: | # the pods of one node can share it
      - {op: replace, path: /spec/accessModes, value: [ReadWriteOnce]}
      - {op: replace, path: /spec/resources/requests/storage, value: 10Gi}
  - target: {kind: HorizontalPodAutoscaler}
    patch: |
      - {op: replace, path: /spec/minReplicas, value: 1}
      - {op: replace, path: /spec/maxReplicas, value: 2}
  - target: {kind: Deployment, name: kinflow-(api|feast)}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests, value: {cpu: 200m, memory: 512Mi}}
