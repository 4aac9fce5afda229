apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: mailchute
spec:
  jobLabel: app.kubernetes.io/component # job="mta" or job="worker"
  selector:
    matchLabels: { app.kubernetes.io/name: mailchute }
  podMetricsEndpoints:
    - port: health
