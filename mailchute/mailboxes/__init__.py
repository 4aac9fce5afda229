"""Mailboxes: an address, its rules and its owner."""
