apiVersion: batch/v1
kind: CronJob
metadata: {name: kinflow-train}
spec:
  schedule: "0 3 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 21600
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 18000 # each of the two models has `training.deadline_minutes`
      template:
        metadata:
          labels: {kinflow/role: training}
        spec:
          restartPolicy: Never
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
            - name: train
              image: kinflow
              args: [kinflow, train, --address, "http://kinflow-head-svc:8265"]
              envFrom:
                - configMapRef: {name: kinflow-settings}
                - secretRef: {name: kinflow-ray}
              resources:
                requests: {cpu: 50m, memory: 384Mi}
                limits: {memory: 768Mi}
              securityContext:
                {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
              volumeMounts:
                - {name: home, mountPath: /data}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - {name: home, persistentVolumeClaim: {claimName: kinflow-home}}
            - {name: tmp, emptyDir: {}}
