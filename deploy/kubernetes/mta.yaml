apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: mta
  annotations:
    secret.reloader.stakater.com/reload: mailchute-tls
spec:
  serviceName: mta
  replicas: 2
  minReadySeconds: 60 # the load balancer takes a new pod up before the next one goes
  selector:
    matchLabels: { app.kubernetes.io/component: mta }
  template:
    metadata:
      labels: { app.kubernetes.io/component: mta }
    spec:
      serviceAccountName: mailchute
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      # No fsGroup, which would change the queue's owners and modes.
      # No runAsUser either, which would keep the AWS token from the handler's user.
      securityContext:
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/component: mta }
      containers:
        - name: mta
          image: mailchute
          args: [mta]
          envFrom:
            - configMapRef: { name: mailchute-settings }
            - secretRef: { name: mailchute }
          ports:
            - { name: smtp, containerPort: 25 }
            - { name: health, containerPort: 8026 }
          # Not /ready: while S3 or RabbitMQ is down, Postfix goes on taking mail into its queue.
          startupProbe:
            tcpSocket: { port: smtp }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /live, port: health }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /live, port: health }
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              exec: { command: [sleep, "20"] } # the load balancer is slow to let go
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            capabilities:
              drop: [ALL]
              add: [CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, NET_BIND_SERVICE, SETGID, SETUID]
          volumeMounts:
            - { name: queue, mountPath: /var/spool/postfix }
            - { name: tls, mountPath: /etc/postfix/tls, readOnly: true }
      volumes:
        - name: tls
          secret: { secretName: mailchute-tls, defaultMode: 0400 }
  # Until the handler has stored a mail, this holds its only copy.
  volumeClaimTemplates:
    - metadata:
        name: queue
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: mta
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/component: mta
  ports:
    - { name: smtp, port: 25, targetPort: smtp }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mta
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/component: mta }
