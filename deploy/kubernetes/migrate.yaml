# New workers and web pods are not ready until this has run.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  ttlSecondsAfterFinished: 600 # a Job cannot be changed, so it makes way for the next release's
  template:
    metadata:
      labels: { app.kubernetes.io/component: migrate }
    spec:
      restartPolicy: OnFailure
      serviceAccountName: mailchute
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: migrate
          image: mailchute
          args: [migrate]
          envFrom:
            - configMapRef: { name: mailchute-settings }
            - secretRef: { name: mailchute }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
