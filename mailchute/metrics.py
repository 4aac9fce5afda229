"""What handlers and workers count, for Prometheus. A worker adds gauges, which it reads from the stores."""

from prometheus_client import Counter, Histogram

ARRIVALS = Counter("mailchute_arrivals", "Mail at the handler: accepted, duplicate or deferred.", ["outcome"])
ACCEPT_SECONDS = Histogram("mailchute_accept_seconds", "Time to store a mail and publish its job.")
MAILS = Counter("mailchute_mails", "Verdicts that workers recorded.", ["status"])
DOCUMENTS = Counter("mailchute_documents", "Documents that workers made.")
TASKS = Counter("mailchute_tasks", "Attempts at tasks: done, later, outage, retry or given_up.", ["kind", "outcome"])
MAIL_SECONDS = Histogram(
    "mailchute_mail_seconds", "Time from receipt to record.", buckets=(0.05, 0.1, 0.25, 1, 5, 30, 300, 3600)
)
