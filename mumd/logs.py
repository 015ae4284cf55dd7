"""Logs go to stderr: plain on a terminal, JSON elsewhere. They never hold a password or post text."""

import logging
import sys

import structlog


def configure_logs() -> None:
    """A program that has set up structlog itself keeps its own set-up."""
    if structlog.is_configured():
        return
    renderer: structlog.typing.Processor = (
        structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    )
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        # Looked up at each call, since the progress bar swaps sys.stderr while it is shown.
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )
