# The pipeline's shards and the training jobs run here. The head also runs each job's driver.
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: kinflow}
spec:
  rayVersion: 2.61.0
  headGroupSpec:
    rayStartParams:
      dashboard-host: 0.0.0.0
      num-cpus: "0" # keeps Ray Train's workers off it
      object-store-memory: "2000000000"
    template:
      metadata:
        labels: {kinflow/role: ray}
      spec:
        automountServiceAccountToken: false
        enableServiceLinks: false
        securityContext: &pod-security
          runAsNonRoot: true
          runAsUser: 10001
          runAsGroup: 10001
          fsGroup: 10001
          fsGroupChangePolicy: OnRootMismatch
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: ray
            image: kinflow
            env: &variables # not in envFrom, which KubeRay does not pass to the init container that it adds
              - {name: RAY_worker_niceness, value: "0"} # training lowers its own priority; shards must keep theirs
              - {name: RAY_AUTH_MODE, value: token}
              - name: RAY_AUTH_TOKEN
                valueFrom:
                  secretKeyRef: {name: kinflow-ray, key: RAY_AUTH_TOKEN}
            envFrom: &settings
              - configMapRef: {name: kinflow-settings}
              - secretRef: {name: kinflow-store}
              - secretRef: {name: kinflow-kafka}
            ports:
              - {name: gcs-server, containerPort: 6379}
              - {name: dashboard, containerPort: 8265}
            resources:
              requests: {cpu: "2", memory: 12Gi}
              limits: {cpu: "2", memory: 12Gi}
            securityContext: &security
              {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
            volumeMounts: &mounts
              - {name: home, mountPath: /data}
              - {name: tmp, mountPath: /tmp}
              - {name: shared-mem, mountPath: /dev/shm}
        volumes: &volumes
          - {name: home, persistentVolumeClaim: {claimName: kinflow-home}}
          - {name: tmp, emptyDir: {}}
          - {name: shared-mem, emptyDir: {medium: Memory, sizeLimit: 2560Mi}} # the object store; it counts as memory
  workerGroupSpecs:
    # Of a fixed size: shards claim no CPU, so Ray's autoscaler could not tell what they need.
    - groupName: workers
      replicas: 2
      minReplicas: 2
      maxReplicas: 2
      rayStartParams:
        object-store-memory: "2000000000"
      template:
        metadata:
          labels: {kinflow/role: ray}
        spec:
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: *pod-security
          containers:
            - name: ray
              image: kinflow
              env: *variables
              envFrom: *settings
              resources:
                requests: {cpu: "4", memory: 24Gi}
                limits: {cpu: "4", memory: 24Gi}
              securityContext: *security
              volumeMounts: *mounts
          volumes: *volumes
