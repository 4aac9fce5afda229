"""Runs tasks and jobs: the threads, leases and the one retry policy of a worker."""
