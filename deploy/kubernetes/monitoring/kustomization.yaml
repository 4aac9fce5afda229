apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [alerts.yaml, pod-monitor.yaml]

labels:
  - pairs:
      release: kube-prometheus-stack # its Helm release's name; it ignores rules and monitors without this
