"""Logging to stderr. structlog takes longer to import than a no-op build, so it loads only when asked for."""

from __future__ import annotations

import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from structlog.typing import FilteringBoundLogger, Processor


class Log:
    """`debug` shows with `-v`; `info` and `warning` always do. Fields show with `-v` or as JSON."""

    def __init__(self) -> None:
        self.configure(verbose=False, as_json=False)

    def configure(self, *, verbose: bool, as_json: bool) -> None:
        self.verbose = verbose
        self.as_json = as_json
        self.silent = False
        """Set it during work that the user did not ask about."""
        self.shown: list[tuple[str, str]] = []
        """The level and text of each message, for a build that must say them again."""
        self.last_written = time.monotonic()

    @property
    def structured(self) -> bool:
        return self.verbose or self.as_json

    def debug(self, event: str, **fields: object) -> None:
        if self.verbose:
            self._logger().debug(event, **fields)

    def info(self, event: str, **fields: object) -> None:
        self._emit("info", "", event, fields)

    def warning(self, event: str, **fields: object) -> None:
        self._emit("warning", "warning: ", event, fields)

    def error(self, event: str, **fields: object) -> None:
        self._emit("error", "error: ", event, fields)

    def status(self, event: str) -> None:
        """As `info`, for what holds only now. It is not kept in `shown`."""
        self._write("info", "", event, {})

    def output(self, lines: list[str], prefix: str, **fields: object) -> None:
        """Pass on what a command wrote. It is not kept in `shown`, as there may be gigabytes of it."""
        self.last_written = time.monotonic()
        if self.as_json:
            logger = self._logger()
            for line in lines:
                logger.info(line, output=True, **fields)
        else:
            sys.stderr.write("".join(f"{prefix}{line}\n" for line in lines))

    def _emit(self, level: str, prefix: str, event: str, fields: dict[str, object]) -> None:
        if not self.silent:
            self.shown.append((level, event))
            self._write(level, prefix, event, fields)

    def _write(self, level: str, prefix: str, event: str, fields: dict[str, object]) -> None:
        self.last_written = time.monotonic()
        if self.structured:
            getattr(self._logger(), level)(event, **fields)
        else:
            sys.stderr.write(f"{prefix}{event}\n")

    def _logger(self) -> FilteringBoundLogger:
        import structlog

        from toolkit.text import wants_colour

        renderer: Processor = (
            structlog.processors.JSONRenderer(ensure_ascii=False)
            if self.as_json
            else structlog.dev.ConsoleRenderer(colors=wants_colour(sys.stderr))
        )
        stamp = structlog.processors.TimeStamper(fmt="iso" if self.as_json else "%H:%M:%S", utc=self.as_json)
        logger: FilteringBoundLogger = structlog.wrap_logger(
            structlog.WriteLogger(sys.stderr),
            processors=[structlog.processors.add_log_level, stamp, renderer],
        )
        return logger


log = Log()
