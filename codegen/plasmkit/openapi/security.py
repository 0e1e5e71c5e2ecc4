"""Turns a document's security schemes into a catalog's credentials."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter

from . import swagger
from .document import Document, Node, as_list, as_map, as_text
from .operations import TOKEN, Operation, Parameter
from .servers import absolute
from .words import plain, unique, words

_AUTHORIZATION = {"type": "header", "name": "Authorization"}
_ORDER = ("bearer", "oauth2", "header", "query", "basic", "cookie")
_PREFIX = re.compile(
    r"""(?i:pre(?:pend|fix)ed (?:with|by)|prefix) (?:the \w+ )?["'`](\w+) ?["'`]"""
    r"""|(?:Authorization: |["'`])([Bb]earer|[Tt]oken|Bot) (?:[<{\[$]|[A-Z_]{3})"""
    r"|\b(Bearer) (?:scheme|prefix)"
)


class Security:
    """`credentials` has those of the `declared` schemes that a client can send, the main one first."""

    def __init__(
        self, document: Document, operations: list[Operation], base: str, catalog: str
    ) -> None:
        self._document = document
        self._base = base
        root = document.root
        written = as_map(as_map(root.get("components")).get("securitySchemes"))
        written = swagger.security_schemes(root) if document.is_swagger else written
        schemes = {n: self._credential(document.follow(s)) for n, s in written.items()}
        self.declared = list(schemes)
        usable = {name: each for name, each in schemes.items() if each}
        headers = (
            p for o in operations for p in o.parameters if p.location == "header"
        )
        if not usable and any(each.name.lower() == "authorization" for each in headers):
            usable = {"authorization": dict(_AUTHORIZATION)}
        uses = Counter(n for each in operations for n in set().union(*each.security))

        def rank(name: str) -> tuple[int, int, bool]:
            each = usable[name]
            is_other = each.get("name", "").lower() != "authorization"
            return -uses[name], _ORDER.index(each["type"]), is_other

        self.credentials = {name: usable[name] for name in sorted(usable, key=rank)}
        self._slots = {name: _slot(each) for name, each in self.credentials.items()}
        self._name_variables(catalog)

    def _name_variables(self, catalog: str) -> None:
        # The prefix keeps a document from naming a variable that holds another secret.
        stem = re.findall("[a-z0-9]+", _ascii(catalog).lower()) or [
            catalog.encode().hex()
        ]
        taken: list[str] = []
        for name, each in self.credentials.items():
            own = words(plain(_ascii(name))) if taken else ()
            prefix = unique(["_".join(["plasm", *stem, *own]).upper()], taken)
            taken.append(prefix)
            each["env"] = f"{prefix}_TOKEN"
            if each["type"] == "oauth2":
                each["client_id_env"] = f"{prefix}_CLIENT_ID"
                each["client_secret_env"] = f"{prefix}_CLIENT_SECRET"

    def accepted_by(self, operation: Operation) -> list[str | Node]:
        """The sets of credentials that an operation takes, as `x-security` spells them.

        A scheme that we cannot send, such as a client certificate, is left to the caller.
        """
        sets: list[str | Node] = []
        for written in operation.security:
            # Two schemes that fill one header are two ways to get the same secret.
            slots = {self._slots[n]: n for n in reversed(written) if n in self._slots}
            scopes = {
                name: [*filter(None, map(as_text, as_list(each)))]
                for name, each in written.items()
                if name in slots.values()
            }
            is_simple = len(scopes) == 1 and not any(scopes.values())
            sets.append(next(iter(scopes)) if is_simple else scopes)
        distinct = [each for at, each in enumerate(sets) if each not in sets[:at]]
        return distinct if any(distinct) else []

    def sends(self, operation: Operation, parameter: Parameter) -> bool:
        """Whether a credential is what goes into this parameter."""
        if (
            slot := (parameter.location, parameter.name.lower())
        ) not in self._slots.values():
            return False
        names = set().union(*operation.security) or self.credentials
        return slot in map(self._slots.get, names)

    def _credential(self, scheme: Node) -> Node:
        type = as_text(scheme.get("type")).lower()
        name, place = as_text(scheme.get("name")), as_text(scheme.get("in")).lower()
        how = as_text(scheme.get("scheme")) if type == "http" else type
        flows = as_map(scheme.get("flows"))
        flow = as_map(flows.get("clientCredentials"))
        if type == "oauth2" and as_text(flow.get("tokenUrl")):
            urls = {
                "token_url": flow["tokenUrl"],
                "refresh_url": flow.get("refreshUrl"),
            }
            return {"type": type} | {
                key: absolute(self._document, as_text(url), self._base)
                for key, url in urls.items()
                if as_text(url)
            }
        if how.lower() in ("bearer", "oauth2", "openidconnect"):
            user = as_map(flows.get("authorizationCode") or flows.get("password"))
            if url := as_text(user.get("refreshUrl") or user.get("tokenUrl")):
                url = absolute(self._document, url, self._base)
            return {"type": "bearer"} | ({"refresh_url": url} if url else {})
        if how.lower() == "basic":
            return {"type": "basic"}
        if type == "http" and TOKEN.fullmatch(how) and how.lower() != "digest":
            return _AUTHORIZATION | {"prefix": f"{how} "}
        is_known = place in ("header", "query", "cookie")
        if type != "apikey" or not is_known or not TOKEN.fullmatch(name):
            return {}
        about = as_text(scheme.get("description"))
        # A long description may offer several forms of the header, and so settles nothing.
        said = _PREFIX.search(about) if len(about) < 250 else None
        if said and (place, name.lower()) == ("header", "authorization"):
            return _AUTHORIZATION | {"prefix": f"{next(filter(None, said.groups()))} "}
        return {"type": place, "name": name}


def _slot(credential: Node) -> tuple[str, str]:
    """The place and the name under which a credential is sent."""
    if "name" in credential:
        return credential["type"], credential["name"].lower()
    return "header", "authorization"


def _ascii(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
