- op: replace
  path: /spec/headGroupSpec/template/spec/containers/0/resources
  value: {requests: {cpu: 500m, memory: 3Gi}, limits: {cpu: "2", memory: 6Gi}}
- op: replace
  path: /spec/workerGroupSpecs/0/template/spec/containers/0/resources
  value: {requests: {cpu: "1", memory: 3Gi}, limits: {cpu: "2", memory: 6Gi}}
- {op: replace, path: /spec/headGroupSpec/rayStartParams/object-store-memory, value: "500000000"}
- {op: replace, path: /spec/workerGroupSpecs/0/rayStartParams/object-store-memory, value: "500000000"}
- {op: replace, path: /spec/workerGroupSpecs/0/replicas, value: 1}
- {op: replace, path: /spec/workerGroupSpecs/0/minReplicas, value: 1}
- {op: replace, path: /spec/workerGroupSpecs/0/maxReplicas, value: 1}
