# Examples. The last two need the kubelet's metrics and cert-manager's.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: mailchute
spec:
  groups:
    - name: mailchute
      rules:
        - alert: MailchuteTakesNoMail
          expr: absent(up{namespace="mailchute", job="mta"} == 1)
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: No MTA is running. Senders keep their mail for a few days.
        - alert: MailchuteHasNoWorker
          expr: absent(up{namespace="mailchute", job="worker"} == 1)
          for: 10m
          labels: { severity: critical }
          annotations:
            summary: No worker is running. Mail is stored, but gives no documents.
        - alert: MailchuteDefersMail
          expr: sum(increase(mailchute_arrivals_total{outcome="deferred"}[15m])) > 0
          for: 20m
          labels: { severity: critical }
          annotations:
            summary: Mail waits in Postfix's queue, as S3 or RabbitMQ fails. Run `mailchute doctor`.
        - alert: MailchuteWorkersMeetAnOutage
          expr: min by (store) (mailchute_store_up) == 0 or sum(increase(mailchute_tasks_total{outcome="outage"}[10m])) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: Workers cannot reach a service. Run `mailchute doctor`.
        # Every worker reports the same gauges, so these take the greatest and not the sum.
        - alert: MailchuteFallsBehind
          expr: max(mailchute_backlog{kind="mailchute.mail"}) > 100
          for: 30m
          labels: { severity: warning }
          annotations:
            summary: Mail arrives faster than the workers process it. Run `mailchute status`.
        - alert: MailchuteHasOldWork
          expr: max by (kind) (mailchute_oldest_waiting_seconds) > 3600
          for: 30m
          labels: { severity: warning }
          annotations:
            summary: "Work of the kind {{ $labels.kind }} has waited over an hour. Run `mailchute status`."
        - alert: MailchuteHasFailedMail
          expr: max(mailchute_failed_mails) > 0
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: Some mail could not be processed. Run `mailchute mail list --status failed`, then replay it.
        - alert: MailchuteIsSlow
          expr: histogram_quantile(0.9, sum by (le) (rate(mailchute_mail_seconds_bucket[15m]))) > 300
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: One mail in ten takes over five minutes from receipt to record.
        - alert: MailchuteQueueVolumeFills
          expr: >-
            kubelet_volume_stats_available_bytes{namespace="mailchute", persistentvolumeclaim=~"queue-mta-.*"}
            / kubelet_volume_stats_capacity_bytes < 0.25
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: "{{ $labels.persistentvolumeclaim }} is three quarters full. When it is full, Postfix defers all mail."
        - alert: MailchuteCertificateExpires
          expr: certmanager_certificate_expiration_timestamp_seconds{name="mailchute-tls"} - time() < 14 * 86400
          for: 1h
          labels: { severity: warning }
          annotations:
            summary: The certificate for STARTTLS has not been renewed, and has under 14 days left.
