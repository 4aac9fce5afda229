"""Turns a file into markdown or rows, or says why it cannot. Cheap to import: parsers load in child processes only."""

from mailchute_worker.conversion.converter import Converter
from mailchute_worker.conversion.model import Conversion

__all__ = ["Conversion", "Converter"]
