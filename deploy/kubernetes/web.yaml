apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/component: web }
  template:
    metadata:
      labels: { app.kubernetes.io/component: web }
    spec:
      serviceAccountName: mailchute
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: web
          image: mailchute
          args: [web]
          envFrom:
            - configMapRef: { name: mailchute-settings }
            - secretRef: { name: mailchute }
          ports:
            - { name: http, containerPort: 8025 }
          readinessProbe:
            httpGet: { path: /ready, port: http }
            timeoutSeconds: 10
          livenessProbe:
            httpGet: { path: /live, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            - { name: disposable-domains, mountPath: /etc/config, readOnly: true }
      volumes:
        - { name: tmp, emptyDir: {} }
        - { name: disposable-domains, configMap: { name: disposable-domains } }
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector:
    app.kubernetes.io/component: web
  ports:
    - { name: http, port: 8025, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: web
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/component: web }
