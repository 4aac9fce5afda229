"""Reads a mail's bytes into headers, text and files, each file with its verdict. Nothing here stores anything."""

from mailchute_worker.reading.mail import is_outlook_file, read_headers, read_mail
from mailchute_worker.reading.model import Contact, FileRules, FoundFile, Headers, Reading

__all__ = ["Contact", "FileRules", "FoundFile", "Headers", "Reading", "is_outlook_file", "read_headers", "read_mail"]
