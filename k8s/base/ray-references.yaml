# Where a RayCluster names ConfigMaps and Secrets, whose names Kustomize changes with their content.
nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - {kind: RayCluster, path: spec/headGroupSpec/template/spec/containers/envFrom/configMapRef/name}
      - {kind: RayCluster, path: spec/workerGroupSpecs/template/spec/containers/envFrom/configMapRef/name}
  - kind: Secret
    fieldSpecs:
      - {kind: RayCluster, path: spec/headGroupSpec/template/spec/containers/envFrom/secretRef/name}
      - {kind: RayCluster, path: spec/workerGroupSpecs/template/spec/containers/envFrom/secretRef/name}
      - {kind: RayCluster, path: spec/headGroupSpec/template/spec/containers/env/valueFrom/secretKeyRef/name}
      - {kind: RayCluster, path: spec/workerGroupSpecs/template/spec/containers/env/valueFrom/secretKeyRef/name}
