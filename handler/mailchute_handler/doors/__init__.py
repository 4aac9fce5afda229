"""The sockets of a resident process. Each module holds one conversation with one client."""
