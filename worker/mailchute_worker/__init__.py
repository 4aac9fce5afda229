"""Turns stored mail into records, and hands it on."""
