# It keeps nothing on disk: the pipeline refills an empty store.
apiVersion: apps/v1
kind: Deployment
metadata: {name: valkey}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {kinflow/role: valkey}
  template:
    metadata:
      labels: {kinflow/role: valkey}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: valkey
          image: valkey/valkey:8.1
          command: [valkey-server, --save, "", --requirepass, $(KINFLOW_REDIS_PASSWORD)]
          envFrom:
            - secretRef: {name: kinflow-store}
          ports:
            - {name: valkey, containerPort: 6379}
          readinessProbe: {tcpSocket: {port: 6379}}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Service
metadata: {name: valkey}
spec:
  selector: {kinflow/role: valkey}
  ports:
    - {name: valkey, port: 6379}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: valkey}
spec:
  podSelector:
    matchLabels: {kinflow/role: valkey}
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: kinflow/role, operator: In, values: [ray, api, feast]}]
      ports: [{port: 6379}]
