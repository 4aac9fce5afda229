"""Who sent a mail, what proves it, and whether a mailbox lets them in."""
