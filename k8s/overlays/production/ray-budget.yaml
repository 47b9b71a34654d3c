# The loss of any Ray pod costs a reload from the journal, so a drain takes one at a time.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: kinflow-ray}
spec:
  minAvailable: 2 # of the head and two workers; a RayCluster cannot be given maxUnavailable
  selector:
    matchLabels: {kinflow/role: ray}
