"""What people do to mail that is stored: decide, replay, reconcile, erase."""
