"""The web inbox and the HTTP API. `app` puts them together, and `guard` stands before both."""
