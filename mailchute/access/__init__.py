"""Who may see and do what over HTTP. Programs hold a token; people trade a sign-in link for a session."""
