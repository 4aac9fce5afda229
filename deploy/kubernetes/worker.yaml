apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec: # scaling.yaml sets the replicas
  selector:
    matchLabels: { app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/component: worker }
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
        - name: worker
          image: mailchute
          args: [worker]
          envFrom:
            - configMapRef: { name: mailchute-settings }
            - secretRef: { name: mailchute }
          ports:
            - { name: health, containerPort: 8026 }
          readinessProbe:
            httpGet: { path: /ready, port: health }
            timeoutSeconds: 10
          livenessProbe:
            httpGet: { path: /live, port: health }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 6Gi } # above MAILCHUTE_CONVERT_MEMORY_BYTES, so that one file ends only its converter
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
