"""Turns one stored copy into records: for the worker, `import`, replay, people's decisions and repair."""

from mailchute_worker.processing.occasion import Cause, Dns, Occasion, Outcome
from mailchute_worker.processing.processor import Processor

__all__ = ["Cause", "Dns", "Occasion", "Outcome", "Processor"]
