"""Sets up logging: readable on a terminal, JSON Lines otherwise, and never a secret."""

import logging
import os
import re
import sys
from typing import Any, TextIO

import structlog
from structlog.typing import EventDict

from passerby.config.address import redact

LEVEL_VARIABLE = "PASSERBY_LOG_LEVEL"
FORMAT_VARIABLE = "PASSERBY_LOG_FORMAT"
"""`text` or `json`. A process whose output is relayed to a terminal cannot tell by itself."""
_SECRET_KEY = re.compile("password|token|secret|authorization|cookie", re.IGNORECASE)
_SECRET_IN_TEXT = re.compile(r"(?i)\b((?:token|password)=|Bearer )[^\s&'\"]+")
_HIDDEN = "…"


def configure_logs(stream: TextIO | None = None) -> None:
    """Each process calls this once. Libraries' warnings go the same way as Passerby's own."""
    stream = stream or sys.stderr
    wanted = os.environ.get(LEVEL_VARIABLE, "").upper()
    level = logging.getLevelNamesMapping().get(wanted, logging.INFO)
    readable = log_format(stream) == "text"
    steps: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("%H:%M:%S" if readable else "iso", utc=not readable),
        structlog.processors.format_exc_info,  # as plain text: Rich's would show local variables
        _hide_secrets,
        _renderer(readable, colours=stream.isatty() and "NO_COLOR" not in os.environ),
    ]
    structlog.configure(
        processors=steps,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(stream),
    )
    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[structlog.stdlib.add_logger_name],
        processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *steps],
    )
    handler = logging.StreamHandler(stream)
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    # PyAV discards FFmpeg's log unless someone turns it on. It repeats addresses in pieces
    # that no filter could recognise, so it stays shut even then.
    logging.getLogger("libav").propagate = False
    logging.getLogger("libav").addHandler(logging.NullHandler())


def log_format(stream: TextIO) -> str:
    return os.environ.get(FORMAT_VARIABLE) or ("text" if stream.isatty() else "json")


def _renderer(readable: bool, colours: bool) -> Any:
    if not readable:
        return structlog.processors.JSONRenderer(ensure_ascii=False)
    plain = structlog.dev.plain_traceback
    return structlog.dev.ConsoleRenderer(colors=colours, exception_formatter=plain, sort_keys=False)


def _hide_secrets(_logger: object, _method: str, event: EventDict) -> EventDict:
    """Hides any secret that was logged by mistake."""
    return {key: _scrub(value, key) for key, value in event.items()}


def _scrub(value: object, key: str = "") -> Any:
    if _SECRET_KEY.search(key):
        return _HIDDEN
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, dict):
        return {str(name): _scrub(item, str(name)) for name, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_scrub(item) for item in value]
    text = repr(value) if isinstance(value, BaseException) else str(value)
    return _SECRET_IN_TEXT.sub(rf"\1{_HIDDEN}", redact(text))
