apiVersion: v1
kind: Service
metadata:
  name: smtp
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: external
    service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
    # Off by default for IP targets. SPF and the rate limits need the client's address.
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: preserve_client_ip.enabled=true
    service.beta.kubernetes.io/aws-load-balancer-attributes: load_balancing.cross_zone.enabled=true
    # Checks on port 25 would fill Postfix's log.
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-protocol: http
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-port: "8026"
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-path: /live
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local # keeps the address behind other load balancers too
  selector:
    app.kubernetes.io/component: mta
  ports:
    - { name: smtp, port: 25, targetPort: smtp }
