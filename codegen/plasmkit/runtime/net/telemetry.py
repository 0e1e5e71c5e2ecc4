"""A log line for each request, and a span if the application uses OpenTelemetry."""

from __future__ import annotations

import logging
import sys
from typing import Any

from ..._version import VERSION
from .outgoing import Outgoing
from .redaction import Secrets

log = logging.getLogger("plasmkit")


def watching() -> bool:
    return "opentelemetry.trace" in sys.modules or log.isEnabledFor(logging.DEBUG)


class Attempt:
    """Records one request. The URL is shown without its query."""

    def __init__(self, request: Outgoing, resends: int, secrets: Secrets) -> None:
        self._what = secrets.scrub(str(request))
        self._trace: Any = sys.modules.get("opentelemetry.trace")
        if self._trace:
            self._span = self._trace.get_tracer("plasmkit", VERSION).start_span(
                request.label,
                kind=self._trace.SpanKind.CLIENT,
                attributes={
                    "plasmkit.capability": request.label,
                    "http.request.method": request.method,
                    "http.request.resend_count": resends,
                    "url.full": secrets.scrub(request.url.partition("?")[0]),
                },
            )

    def end(self, outcome: int | BaseException) -> None:
        """Close the record with the reply's status, or with what was raised."""
        result = str(outcome) if isinstance(outcome, int) else type(outcome).__name__
        log.debug("%s -> %s", self._what, result)
        if not self._trace:
            return
        if isinstance(outcome, int):
            self._span.set_attribute("http.response.status_code", outcome)
        if not isinstance(outcome, int) or outcome >= 400:
            self._span.set_attribute("error.type", result)
            self._span.set_status(self._trace.StatusCode.ERROR)
        self._span.end()
