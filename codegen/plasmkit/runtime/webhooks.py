"""Checks a webhook's signature, and decodes its body as the event that the catalog declares."""

from __future__ import annotations

import base64
import hmac
import re
import time
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, Protocol

from ..distribution import MissingExtra
from ..errors import ArgumentError, CredentialsError, DecodeError, SignatureError
from ..values.documents import ValueMismatch, loads
from ..values.text import describe
from .decode.readers import DecodeContext
from .decode.unions import Unknown

if TYPE_CHECKING:
    from standardwebhooks.webhooks import Webhook

    from ..ir.catalog import HmacSignature, Webhooks
    from .http.retry import HttpSession
    from .package import Package

TOLERANCE = 300
"""The seconds by which a signed time may differ from ours, as in Standard Webhooks."""

STANDARD_HEADERS = ("webhook-id", "webhook-timestamp", "webhook-signature")


class Headers(Protocol):
    """A request's headers, as a dict or as any web framework has them."""

    def items(self) -> Iterable[tuple[str, Any]]: ...


class WebhookReader:
    """Reads one request that an API has sent."""

    def __init__(
        self, package: Package, session: HttpSession, body: object, headers: Headers
    ) -> None:
        if not isinstance(body, str | bytes | bytearray | memoryview):
            raise ArgumentError(
                f"a webhook's body must be the bytes that arrived, not {describe(body)}"
            )
        if not hasattr(headers, "items"):
            raise ArgumentError(f"expected the headers, not {describe(headers)}")
        self._package, self._options = package, session.options
        self._declared: Webhooks = package.webhooks()
        self._body = _utf8(body) if isinstance(body, str) else bytes(body)
        lines: dict[str, dict[str, None]] = {}
        for name, value in headers.items():
            if value is not None:
                lines.setdefault(_text(name).lower(), {})[_text(value).strip()] = None
        # While a secret is being replaced, each signature may have a line of its own.
        self._headers = {name: ", ".join(values) for name, values in lines.items()}

    def verified(self, secret: str | bytes) -> Any:
        """The event, once its signature has been checked."""
        check_secret(secret)
        if signature := self._declared["signature"]:
            self._check_hmac(signature, secret)
        else:
            self._check_standard(secret)
        return self.event()

    def event(self) -> Any:
        try:
            value = loads(self._body)
        except (ValueError, RecursionError):
            raise DecodeError("the webhook's body is not JSON") from None
        types, name = self._declared["events"], ""
        if header := self._declared["event_header"]:
            if not (name := self._headers.get(header.lower(), "")):
                raise DecodeError(
                    f"the webhook has no `{header}` header to name its event"
                )
            member = self._declared["event_member"]
            kind = value.get(member) if isinstance(value, dict) else None
            names = [f"{name}.{kind}", name] if isinstance(kind, str) else [name]
            found = (find_event(types, each) for each in names)
            type = next((types[each] for each in found if each is not None), None)
        else:
            [type] = types.values()
        if type is None:
            if not isinstance(value, dict):
                raise DecodeError("the webhook's event is unknown, and is no object")
            return Unknown.model_construct(tag=name, value=value)
        context = DecodeContext(None, self._options.secrets, self._options.strict)
        try:
            return self._package.decoder.decode(type, value, context)
        except ValueMismatch as error:
            raise DecodeError(f"the webhook does not fit its type: {error}") from None

    def _header(self, name: str) -> str:
        if not (value := self._headers.get(name.lower())):
            raise SignatureError(
                f"the webhook is not signed: it has no `{name}` header"
            )
        return value

    def _check_standard(self, secret: str | bytes) -> None:
        verifier = standard_signer(secret)
        from standardwebhooks.webhooks import WebhookVerificationError

        signed = {name: self._header(name) for name in STANDARD_HEADERS}
        signed["webhook-signature"] = signed["webhook-signature"].replace(", ", " ")
        try:
            verifier.verify(self._body, signed, json_parse=False)
        except (WebhookVerificationError, ValueError) as error:
            raise SignatureError(f"the webhook is refused: {error}") from None

    def _check_hmac(self, rule: HmacSignature, secret: str | bytes) -> None:
        offered = _after(rule["prefix"], self._header(rule["header"]))
        sent = ""
        if header := rule["timestamp_header"]:
            sent = next(
                iter(_after(rule["timestamp_prefix"], self._header(header))), ""
            )
            if not re.fullmatch("[0-9]{1,12}", sent):
                raise SignatureError(
                    f"the webhook has no time in its `{header}` header"
                )
        expected = hmac_signature(rule, secret, self._body, sent).encode()
        if rule["encoding"] == "hex":
            offered = [each.lower() for each in offered]
        if not any(hmac.compare_digest(expected, _utf8(each)) for each in offered):
            raise SignatureError(
                "the webhook's signature does not match: the secret is wrong, or the body"
                " is not exactly as it was sent"
            )
        if sent and abs(time.time() - int(sent)) > TOLERANCE:
            raise SignatureError(
                f"the webhook is stale: its time is over {TOLERANCE} seconds from ours"
            )


def check_secret(secret: object) -> None:
    if not (isinstance(secret, str | bytes) and secret):
        raise CredentialsError("a webhook's `secret` must be text that is not empty")


def standard_signer(secret: str | bytes) -> Webhook:
    """What makes and checks the signatures of Standard Webhooks."""
    try:
        from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook
    except ImportError as error:
        raise MissingExtra(
            "webhook signatures need a library that is not installed:"
            " pip install 'standardwebhooks>=1.4,<2'"
        ) from error
    try:
        # Bytes are the key itself, unless they are plainly a secret read from a file.
        is_key = isinstance(secret, bytes) and not secret.startswith(b"whsec_")
        return Webhook(secret if is_key else _text(secret))
    except (ValueError, EmptyWebhookSecretError):
        raise CredentialsError(
            "a webhook's `secret` must be base64, with or without `whsec_` before it"
        ) from None


def hmac_signature(
    rule: HmacSignature, secret: str | bytes, body: bytes, timestamp: str
) -> str:
    """The signature as its header has it, less the prefix."""
    parts = rule["signed"].replace("{timestamp}", timestamp).split("{body}")
    key = _utf8(secret) if isinstance(secret, str) else secret
    digest = hmac.digest(key, body.join(map(_utf8, parts)), rule["algorithm"])
    is_hex = rule["encoding"] == "hex"
    return digest.hex() if is_hex else base64.b64encode(digest).decode()


def find_event(names: Collection[str], name: str) -> str | None:
    """The one of `names` that is `name`, or else is so but for case and punctuation."""
    if name in names:
        return name
    wanted = squashed(name)
    return next((each for each in names if squashed(each) == wanted), None)


def squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _after(prefix: str, header: str) -> list[str]:
    """A header may list several values, as it does while a secret is being replaced."""
    return re.findall(rf"(?:^|[,; ]){re.escape(prefix)}([^,; ]+)", header)


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
