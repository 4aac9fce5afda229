apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef: { name: worker }
  minReplicaCount: 1 # no trigger counts events, runs and the other tasks
  maxReplicaCount: 10
  triggers:
    - type: rabbitmq
      metadata: { queueName: mailchute.mail, protocol: amqp, mode: QueueLength, value: "200" }
      authenticationRef: { name: rabbitmq }
    # Conversions, and mail that is to be tried again, leave RabbitMQ at once and wait as tasks.
    - type: postgresql
      metadata:
        query: >-
          SELECT count(*) FROM tasks
          WHERE kind IN ('convert', 'convert_for_rows', 'mailchute.mail') AND due_at <= now()
        targetQueryValue: "50"
      authenticationRef: { name: postgresql }
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: rabbitmq
spec:
  secretTargetRef:
    - { parameter: host, name: mailchute, key: MAILCHUTE_AMQP_URL }
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: postgresql
spec:
  secretTargetRef:
    - { parameter: connection, name: mailchute, key: MAILCHUTE_DATABASE_URL }
