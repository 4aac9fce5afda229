apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: mailchute-tls
spec:
  secretName: mailchute-tls
  dnsNames: [MAILCHUTE_HOSTNAME] # filled in by kustomization.yaml
  duration: 2160h # 90 days
  renewBefore: 720h # 30 days
  privateKey:
    algorithm: RSA # some mail servers offer nothing else
    size: 2048
    rotationPolicy: Always
  issuerRef:
    kind: ClusterIssuer
    name: letsencrypt # with a DNS-01 solver, since the host answers only on port 25
