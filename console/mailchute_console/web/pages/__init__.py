"""Pages, rendered on the server. Each form posts to a route that acts, leaves a message and redirects."""
