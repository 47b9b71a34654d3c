apiVersion: v1
kind: Namespace
metadata:
  name: kinflow
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
# Every pod mounts it at /data. Its file system must give flock, hard links and atomic renames across nodes.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: kinflow-home}
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 200Gi}
