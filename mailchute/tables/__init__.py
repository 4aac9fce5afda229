"""The tables, written once for PostgreSQL and SQLite. `mailchute.migrations` creates them."""
