"""What people touch: commands, the HTTP API and pages. No rules live here."""
