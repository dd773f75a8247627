apiVersion: v1
kind: Service
metadata:
  name: gampo
  labels:
    app.kubernetes.io/name: gampo
spec:
  clusterIP: None
  # A pod's metrics matter most while it is not ready.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: gampo
  ports:
    - name: metrics
      port: 9464
      targetPort: metrics
