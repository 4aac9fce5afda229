"""One JSON object a line on standard error, or readable lines on a terminal.

Logs carry ids, never a secret, a subject or a body.
"""

import logging
import sys
import traceback
from typing import TextIO

import structlog
from structlog.typing import ExcInfo, FilteringBoundLogger

log: FilteringBoundLogger = structlog.get_logger()


def configure_logs(level: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stderr
    readable = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback, repr_native_str=True)
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso", key="time" if not stream.isatty() else "timestamp"),
            structlog.processors.ExceptionRenderer(_without_message),
            readable if stream.isatty() else structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(stream),
    )
    # Libraries log pieces of mail and of URLs. What matters in their failures reaches us as an exception.
    logging.getLogger().addHandler(logging.NullHandler())


def _without_message(exc_info: ExcInfo) -> str:
    """An unexpected error's text may quote a mail."""
    return "".join(traceback.format_tb(exc_info[2])) + exc_info[0].__name__
