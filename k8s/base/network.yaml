# Nothing may connect to a pod here, except as below. A client's namespace needs the label.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-by-default}
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: ray}
spec:
  podSelector:
    matchLabels: {kinflow/role: ray}
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: kinflow/role, operator: In, values: [ray]}]
    - from:
        - podSelector:
            matchExpressions: [{key: kinflow/role, operator: In, values: [pipeline, training]}]
      ports: [{port: 8265}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: api}
spec:
  podSelector:
    matchLabels: {kinflow/role: api}
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kinflow/api-client: "true"}
      ports: [{port: 6580}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: feast}
spec:
  podSelector:
    matchLabels: {kinflow/role: feast}
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kinflow/feast-client: "true"}
      ports: [{port: 6566}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: metrics}
spec:
  podSelector:
    matchLabels: {kinflow/role: pipeline}
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kinflow/metrics-client: "true"}
      ports: [{port: 6580}]
