# Submits `kinflow run` to the Ray cluster and follows its logs. Stopping this pod stops the job; if it
# dies instead, the next one does, through --replace.
apiVersion: apps/v1
kind: Deployment
metadata: {name: kinflow-pipeline}
spec:
  replicas: 1
  strategy: {type: Recreate} # a home has one writer
  selector:
    matchLabels: {kinflow/role: pipeline}
  template:
    metadata:
      labels: {kinflow/role: pipeline}
    spec:
      terminationGracePeriodSeconds: 180
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pipeline
          image: kinflow
          args: [kinflow, run, --replace, --address, "http://kinflow-head-svc:8265"]
          envFrom:
            - configMapRef: {name: kinflow-settings}
            - secretRef: {name: kinflow-ray}
          # The other container answers both. The first waits out the pulse of the run before.
          startupProbe:
            httpGet: {path: /live, port: 6580}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /live, port: 6580}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: 50m, memory: 384Mi}
            limits: {memory: 768Mi}
          securityContext: &security
            {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: &mounts
            - {name: home, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
        # It has no password for Redis, and its one token is limited to a view, so Prometheus learns nothing of users.
        - name: monitor
          image: kinflow
          args: [kinflow, serve, --host, 0.0.0.0]
          envFrom:
            - configMapRef: {name: kinflow-settings}
            - secretRef: {name: kinflow-metrics}
          ports:
            - {name: metrics, containerPort: 6580}
          livenessProbe:
            httpGet: {path: /health, port: 6580}
            initialDelaySeconds: 30
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 384Mi}
            limits: {memory: 768Mi}
          securityContext: *security
          volumeMounts: *mounts
      volumes:
        - {name: home, persistentVolumeClaim: {claimName: kinflow-home}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: kinflow-metrics}
spec:
  selector: {kinflow/role: pipeline}
  publishNotReadyAddresses: true # the metrics matter most while the pipeline is down
  ports:
    - {name: metrics, port: 6580}
