# Feast's own feature server. It asks for no token and has routes that write, so only network.yaml guards it.
# It serves the home's repository. A repository of your own may hold other teams' views and logins, so it is left to your
# own server: with `feast.repository`, take this file out of kustomization.yaml.
apiVersion: apps/v1
kind: Deployment
metadata: {name: kinflow-feast}
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {kinflow/role: feast}
  template:
    metadata:
      labels: {kinflow/role: feast}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {kinflow/role: feast}
      initContainers:
        - name: await-repository # the first pipeline writes it
          image: kinflow
          args:
            - sh
            - -c
            - |
              until [ -e /data/home/feast/feature_store.yaml ]; do sleep 2; done
              if grep -q '^kinflow_host:' /data/home/feast/feature_store.yaml; then
                echo "The views live in your own Feast repository. Serve that one, and remove kinflow-feast." >&2
                exit 1
              fi
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 32Mi}
          securityContext: &security
            {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: &mounts
            - {name: home, mountPath: /data, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: feast
          image: kinflow
          # By default its one worker would be replaced after every 1,000 requests.
          args: [feast, --chdir, /data/home/feast, serve, --host, 0.0.0.0, --no-access-log, --max-requests, "0"]
          envFrom:
            - secretRef: {name: kinflow-store}
          ports:
            - {name: http, containerPort: 6566}
          startupProbe: {httpGet: {path: /health, port: 6566}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 60}
          readinessProbe: {httpGet: {path: /health, port: 6566}, periodSeconds: 5, timeoutSeconds: 3}
          livenessProbe: {httpGet: {path: /health, port: 6566}, timeoutSeconds: 5, failureThreshold: 6}
          lifecycle:
            preStop: {exec: {command: [sleep, "5"]}} # until the Service has dropped it
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext: *security
          volumeMounts: *mounts
      volumes:
        - {name: home, persistentVolumeClaim: {claimName: kinflow-home}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: kinflow-feast}
spec:
  selector: {kinflow/role: feast}
  ports:
    - {name: http, port: 6566}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: kinflow-feast}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: kinflow-feast}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: kinflow-feast}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {kinflow/role: feast}
