"""What `scripts/demo` runs: a few suppliers mail a new mailbox over SMTP."""
