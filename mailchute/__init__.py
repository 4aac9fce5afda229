"""What every process shares: settings, records, mailboxes, stores and queries."""
