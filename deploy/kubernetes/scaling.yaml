apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef: { name: worker }
  minReplicaCount: 1 # retries, events and runs wait in the database, where no queue length shows them
  maxReplicaCount: 10
  triggers:
    - type: rabbitmq
      metadata: { queueName: mailchute.mail, protocol: amqp, mode: QueueLength, value: "200" }
      authenticationRef: { name: rabbitmq }
    # Remove this one where MAILCHUTE_CONVERT is false.
    - type: rabbitmq
      metadata: { queueName: mailchute.conversion, protocol: amqp, mode: QueueLength, value: "50" }
      authenticationRef: { name: rabbitmq }
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: rabbitmq
spec:
  secretTargetRef:
    - { parameter: host, name: mailchute, key: MAILCHUTE_AMQP_URL }
