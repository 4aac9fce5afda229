# mailchute on EKS. docs/deploying.md lists what the cluster needs, and the Secret to make first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: mailchute

images:
  - name: mailchute
    newName: registry.example.com/mailchute
    newTag: 0.1.0

configMapGenerator:
  # Its name carries a hash, so a change restarts the pods.
  - name: mailchute-settings
    literals:
      - MAILCHUTE_DOMAIN=in.example.com
      - MAILCHUTE_HOSTNAME=mx.example.com
      # - MAILCHUTE_PUBLIC_URL=https://inbox.example.com # once you have added an Ingress
      - MAILCHUTE_S3_RAW_BUCKET=example-mailchute-raw
      - MAILCHUTE_S3_DOCUMENT_BUCKET=example-mailchute-documents
      - MAILCHUTE_HEALTH_PORT=8026
      - AWS_REGION=us-east-1
      - AWS_EC2_METADATA_DISABLED=true # never the node's role
  # Workers notice a change to this one without a restart.
  - name: disposable-domains
    files: [disposable_domains.txt]
    options:
      disableNameSuffixHash: true

resources:
  - account.yaml
  - certificate.yaml
  - load-balancer.yaml
  - migrate.yaml
  - mta.yaml
  - scaling.yaml
  - web.yaml
  - worker.yaml
  - monitoring # needs the Prometheus Operator; remove it otherwise

labels:
  - pairs:
      app.kubernetes.io/name: mailchute
    includeSelectors: true

replacements:
  - source: { kind: ConfigMap, name: mailchute-settings, fieldPath: data.MAILCHUTE_HOSTNAME }
    targets:
      - select: { kind: Certificate }
        fieldPaths: [spec.dnsNames.0]
