"""Structured logs on standard error. They hold ids and counts, never document text or secrets."""

import sys

import structlog


def configure_logs() -> None:
    """Readable lines on a terminal, JSON lines anywhere else."""
    readable = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            readable if sys.stderr.isatty() else structlog.processors.JSONRenderer(),
        ],
        # Looked up at each call, since a progress bar swaps the stream while it shows.
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )
