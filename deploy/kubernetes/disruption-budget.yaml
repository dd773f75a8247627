apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gampo
spec:
  maxUnavailable: 1
  # A Kafka outage makes every pod unready, and must not also block the draining of nodes.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: gampo
