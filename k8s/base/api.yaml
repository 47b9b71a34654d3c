# kinflow's API. It reads Redis and the home, and its probes depend on neither them nor the pipeline.
apiVersion: apps/v1
kind: Deployment
metadata: {name: kinflow-api}
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {kinflow/role: api}
  template:
    metadata:
      labels: {kinflow/role: api}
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
            matchLabels: {kinflow/role: api}
      containers:
        - name: api
          image: kinflow
          args: [kinflow, serve, --host, 0.0.0.0]
          envFrom:
            - configMapRef: {name: kinflow-settings}
            - secretRef: {name: kinflow-store}
            - secretRef: {name: kinflow-http}
          ports:
            - {name: http, containerPort: 6580}
          startupProbe: {httpGet: {path: /health, port: 6580}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 60}
          readinessProbe: {httpGet: {path: /health, port: 6580}, periodSeconds: 5, timeoutSeconds: 3}
          livenessProbe: {httpGet: {path: /health, port: 6580}, timeoutSeconds: 5, failureThreshold: 6}
          lifecycle:
            preStop: {exec: {command: [sleep, "5"]}} # until the Service has dropped it
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: home, mountPath: /data} # POST /events writes to the inbox
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: home, persistentVolumeClaim: {claimName: kinflow-home}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: kinflow-api}
spec:
  selector: {kinflow/role: api}
  ports:
    - {name: http, port: 6580}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: kinflow-api}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: kinflow-api}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: kinflow-api}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {kinflow/role: api}
