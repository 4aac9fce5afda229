"""Reads the records. Commands, pages and the API all ask here.

Where a function or filter takes `org`, None means every organization, and another organization's id is not found.
"""
