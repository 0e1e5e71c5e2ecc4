"""Proposes each method's dotted name, from its operation's id or else from its path."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from os.path import commonprefix

from .document import as_text
from .model import Endpoint
from .operations import Written
from .routes import ANY, LOOKING, NOISE, READING, VERBS, Route, route_of_path
from .words import VARIABLE, Name, Vocabulary, snake_steps, squash, words

_HTTP = {"get", "put", "post", "patch", "delete", "head", "options"}
_ANY_VERB = VERBS | LOOKING | _HTTP
_HARMLESS = LOOKING | {"compare", "contains", "count", "translate", "validate"}
_UPDATING = {"update", "modify", "edit", "change", "set", "replace", "save", "upsert"}
# A GET whose last step is one of these is named for it.
_WAYS_TO_READ = {"export", "lookup", "poll", "preview", "stream", "watch"}
# fmt: off
_REMOVING = {"delete", "remove", "destroy", "cancel", "revoke", "clear", "purge", "reset"}
_ACTIONS = VERBS | {
    "calculate", "deny", "deprecate", "deregister", "evaluate", "ingest", "promote",
    "reactivate", "recover", "redact", "reissue", "renew", "simulate", "uninstall",
    "unpause", "unregister", "unschedule", "unsuspend", "withdraw",
}
# A POST to a list that the document describes by one of these creates nothing.
_NOT_CREATING = _REMOVING | READING | {
    "abort", "deactivate", "detach", "disable", "disconnect", "flush", "invalidate", "kill",
    "replace", "shutdown", "suspend", "terminate", "unassign", "unban", "unblock", "unfollow",
    "unlink", "unpublish", "unsubscribe", "update",
}
# fmt: on
_ADDING = {"create", "add", "upload"}
# A first step that all paths share is a prefix only if this many others follow it.
_MIN_BRANCHES = 5
_FILLER = re.compile(
    r"(?i)<.*?>|^(use )?this (endpoint|method|operation|call) "
    r"((is|can be) used to |allows you to |lets you |will |to )?"
)
_TENANT = re.compile("(account|org|organi[sz]ation|tenant|workspace|zone)s?")
# How Django REST framework's generators end the ids that they make from paths.
_VIEW_ACTION = "_(list|create|retrieve|read|update|partial_update|destroy|delete)"


class MethodNames:
    """It is given all of a document's operations, so `--include` changes no proposal."""

    def __init__(self, written: Sequence[Written]) -> None:
        self._singular = Vocabulary(each.path for each in written).singular
        self._methods: dict[Route, set[str]] = {}
        for each in written:
            self._methods.setdefault(route_of_path(each.path), set()).add(each.method)
        routes = self._methods
        self._collections = {r[:n] for r in routes for n, s in enumerate(r) if s == ANY}
        self._parents = {r[:n] for r in routes for n in range(len(r))}
        self._prefix = _prefix([*routes])
        paths = [self._steps(route) for route in routes]
        self._tenants = _below_tenants(paths)
        self._tops = {self._singular(words(path[0])): path[0] for path in paths if path}
        self._by_id = _grouped_ids(written)

    def wishes(self, endpoints: Sequence[Endpoint]) -> dict[str, Iterator[Name]]:
        """By label, the best name first. The plainest operations come first."""
        lists = {
            each.route
            for each in endpoints
            if each.reads and (each.many or each.is_list or each.stops_short)
        }
        ranked = sorted(
            endpoints,
            key=lambda e: (
                e.operation.deprecated,
                "?" in e.operation.path,
                e.route not in self._collections,
                len(e.route),
            ),
        )
        return {each.operation.label: self._wishes(each, lists) for each in ranked}

    def _wishes(self, endpoint: Endpoint, lists: set[Route]) -> Iterator[Name]:
        operation = endpoint.operation
        if operation.label in self._by_id:
            yield self._by_id[operation.label]
        yield (name := self._by_path(endpoint, lists))
        variables = ["_".join(words(v)) for v in VARIABLE.findall(operation.path)]
        versions = [s for s in endpoint.route if NOISE.fullmatch(s) and not s.isalpha()]
        hints = [
            *snake_steps(re.findall(r"[?#](\w+)", operation.path)),
            *(f"by_{v}" for v in variables[-1:] if endpoint.route[-1] == ANY),
            *snake_steps(versions),
            *(f"for_{variable}" for variable in reversed(variables)),
            operation.method.lower(),
        ]
        *resource, method = name
        yield from ((*resource, f"{method}_{hint}") for hint in hints if hint != method)

    def _steps(self, route: Route) -> Name:
        """A route's words and variables, less its version and the document's prefix."""
        steps = _steps(route)
        literals = [at for at, step in enumerate(steps) if step != ANY]
        start = literals[: len(self._prefix) + 1]
        if start and tuple(steps[at] for at in start[:-1]) == self._prefix:
            return steps[start[-1] :]
        return steps

    def _by_path(self, endpoint: Endpoint, lists: set[Route]) -> Name:
        operation = endpoint.operation
        route, whole = route_of_path(operation.path), self._steps(endpoint.route)
        steps, by = self._without_lookup(endpoint, [s for s in whole if s != ANY])
        # The tag `Event` stands for the resource `events`, if there is one.
        tag = tuple(
            self._tops.get(self._singular(words(each)), each)
            for each in snake_steps(operation.tags[:1])
        )
        is_form = operation.path.endswith("}") and route[-1:] == ("as",)
        if is_form:  # `/deed.{type}`
            name = *steps[:-1], f"{self._verb(endpoint, route, lists)}_as"
        elif steps and self._is_action(endpoint, route, words(steps[-1])):
            *resource, action = steps
            if resource[1:] and resource[-1] == "actions":
                resource.pop()
            if (
                not resource and ANY in route
            ):  # It acts on the row that the prefix names.
                resource = [*self._prefix[-1:]]
            name = *(resource or tag or [action.partition("_")[2] or action]), action
        else:
            name = *(steps or tag), self._verb(endpoint, route, lists)
        if whole[:3] in self._tenants and name[2:]:
            name = name[1:]
        return *(name[:-1] or ["root"]), name[-1] + by

    def _without_lookup(
        self, endpoint: Endpoint, steps: list[str]
    ) -> tuple[list[str], str]:
        """In `/pots/slug/{slug}`, `slug` is no resource: it gives the suffix `_by_slug`."""
        route = endpoint.route
        for step, variable in re.findall(
            r"/([\w-]+)/\{([^{}]+)\}", endpoint.operation.path
        ):
            key, own = words(step), "_".join(words(step))
            if step not in route or own not in steps[1:] or self._singular(key) != key:
                continue
            is_key = key == words(variable) or (key[0] == "by" and key[1:])
            if is_key and route[: route.index(step)] in self._collections:
                at = steps.index(own, 1)
                noun = self._singular(words(steps[at - 1]))
                said = [word for word in key if word not in ("by", *noun)] or key
                return steps[:at] + steps[at + 1 :], "_".join(["_by", *said])
        return steps, ""

    def _is_action(self, endpoint: Endpoint, route: Route, last: Name) -> bool:
        """Whether the last step says what the operation does, and is no resource."""
        if route[-1] == ANY or route in self._collections:
            return False
        is_custom = re.search(r":\w+$|/actions/[^/]+$", endpoint.operation.path)
        is_alone = len(self._methods[route] - {"GET", "HEAD", "OPTIONS"}) < 2
        verb = last[last[0] in ("batch", "bulk") and len(last) > 1]
        if endpoint.reads:
            if verb in _HARMLESS - {"view", "return"} or endpoint.method == "POST":
                return True
            is_way = "_".join(last) in _WAYS_TO_READ and len(_literals(route)) > 1
            is_leaf = self._methods[route] == {"GET"} and route not in self._parents
            return is_leaf and (is_way or ":" in (is_custom or [""])[0])
        said, sentence = _verb_of(endpoint), _sentence(endpoint)
        if verb in _HARMLESS - {"return"}:
            return endpoint.method == "POST" and said in ("", *_HARMLESS)
        if endpoint.method == "DELETE":
            return is_alone and verb in _REMOVING
        is_plural, on_item = self._singular(last) != last, route[-2:-1] == (ANY,)
        # "Snooze all alerts" shows that `snooze` is a verb, and "Alert rules" shows nothing.
        is_verb = verb in _ACTIONS or (
            on_item
            and sentence[:1] in ((verb,), (f"{verb}s",))
            and not {*sentence} <= {*last}
            and self._methods[route] == {endpoint.method}
        )
        if is_alone and (is_custom or is_verb and not (is_plural and said == "create")):
            return True
        # In "Update the status", the last step is the verb's object.
        is_object = last[-1] in (*sentence[1:12], *words(endpoint.operation.id)[1:3])
        is_thing = is_plural or (is_object and said in _ADDING | _UPDATING | _REMOVING)
        return self._methods[route] == {"POST"} and not is_thing

    def _verb(self, endpoint: Endpoint, route: Route, lists: set[Route]) -> str:
        """The usual verb for the HTTP method, unless the document tells another effect."""
        method, said, beside = endpoint.method, _verb_of(endpoint), self._methods[route]
        is_item, last = route[-1:] == (ANY,), words(route[-1]) if route else ()
        is_plural = self._singular(last) != last
        holds_rows = route in self._collections and (is_plural or "GET" not in beside)
        is_many = not is_item and (endpoint.route in lists or holds_rows)
        if endpoint.reads and method in ("GET", "POST", "QUERY"):
            return "list" if endpoint.is_list or is_many else "get"
        if method == "GET":
            return "call" if said in ("", *_HARMLESS) else said
        many = "_many" * (is_many and route in self._collections)
        if method == "DELETE":
            return (said if said in ("archive", "cancel") else "delete") + many
        if method == "POST" and not is_item and (is_many or "GET" not in beside):
            also_creates = said in READING and re.search(
                r"(?i)\bcreates?\b|\bbe created\b", endpoint.operation.description
            )
            return said if said in _NOT_CREATING and not also_creates else "create"
        if method not in ("POST", "PUT", "PATCH"):
            return "_".join(words(method))
        if said and said not in _UPDATING | _HARMLESS and method != "PATCH":
            return said
        if method == "POST" and (said in _HARMLESS or beside & {"PUT", "PATCH"}):
            return said or "post"
        return ("replace" if method == "PUT" and "PATCH" in beside else "update") + many


@cache
def _steps(route: Route) -> Name:
    kept = (step for step in route if not NOISE.fullmatch(step.lower()))
    return tuple(filter(None, (s if s == ANY else "_".join(words(s)) for s in kept)))


def _literals(route: Route) -> Name:
    return tuple(step for step in _steps(route) if step != ANY)


def _prefix(routes: list[Route]) -> Name:
    """The first steps that say nothing, as the `public` of `/api/public/...`.

    A few paths, such as `/health`, may lie outside a prefix that is no collection.
    """
    firsts = Counter(_literals(route)[:1] for route in routes)
    [(first, count)] = firsts.most_common(1) or [((), 0)]
    inside = [route for route in routes if _literals(route)[:1] == first]
    paths = [*map(_literals, inside)]
    prefix = tuple(commonprefix(paths))
    if count < len(routes) and (
        count < 0.9 * len(routes)
        or any(ANY in _steps(route)[: len(prefix) + 1] for route in inside)
        or any((path[len(prefix) :][:1] in firsts) for path in paths)
    ):
        return ()
    branches = {path[len(prefix) :][:1] for path in paths}
    if len(branches) >= _MIN_BRANCHES and all(branches):
        return prefix
    # What stands before the version, as in `/store/v1/...`, names the whole API.
    shared = commonprefix(inside)
    versions = (at for at, step in enumerate(shared) if re.fullmatch(r"v\d\w*", step))
    prefix = _literals(tuple(shared[: next(versions, 0)]))
    is_followed = all(_steps(r)[len(prefix) :][:1] not in ((), (ANY,)) for r in inside)
    return prefix if is_followed else ()


def _below_tenants(paths: list[Name]) -> set[Name]:
    """Each `accounts/{}/calls` that is just `calls`, as most of the API is in an account.

    A resource that is also found elsewhere keeps its tenant, which tells the two apart.
    """
    starts = [p[:3] for p in paths if p[2:] and p[1] == ANY and _TENANT.fullmatch(p[0])]
    branches = Counter(start[0] for start in set(starts))
    starts = [start for start in starts if branches[start[0]] >= _MIN_BRANCHES]
    if len(starts) * 3 < len(paths) * 2:
        return set()
    places = Counter([*(s[2] for s in set(starts)), *{p[0] for p in paths if p}])
    return {start for start in starts if places[start[2]] == 1 and start[2] != ANY}


def _sentence(endpoint: Endpoint) -> Name:
    operation = endpoint.operation
    return words(_FILLER.sub("", operation.summary or operation.description))


def _verb_of(endpoint: Endpoint) -> str:
    """The verb with which the operation's id, or else its summary, opens."""
    operation, sentence = endpoint.operation, _sentence(endpoint)
    if sentence[1:2] == ("or",) and _UPDATING.intersection(sentence[2:3]):
        return "upsert"
    opening = sentence[:1]
    spoken = [
        *words(operation.id)[:1],
        *opening,
        *(w.removesuffix("s") for w in opening),
    ]
    own = endpoint.method.lower()
    return next((w for w in spoken if (w in VERBS or w in LOOKING) and w != own), "")


def _grouped_ids(written: Sequence[Written]) -> dict[str, Name]:
    """By label, the ids that a person wrote as a group and a method.

    `bulk_delete` looks like one too, so an id with no `/` counts only where most do.
    """
    ids = [(each, as_text(each.node.get("operationId"))) for each in written]
    ids = [(each, id) for each, id in ids if id]
    if _are_from_views(ids):
        return {}
    split = {e.label: _split(id, e) for e, id in ids if not _is_generated(id, e)}
    found = {label: name for label, name in split.items() if name[1:]}
    if len(found) * 2 <= len(ids):
        return {
            e.label: found[e.label] for e, id in ids if "/" in id and e.label in found
        }
    # In `drive.files.list`, the first step is the API's own name.
    shared = len(commonprefix([name[:-2] for name in found.values()]))
    shared *= len({name[shared] for name in found.values()}) > 1
    return {label: name[shared:] for label, name in found.items()}


def _are_from_views(ids: list[tuple[Written, str]]) -> bool:
    """Whether nearly all ids only repeat their paths, as `users_keys_partial_update` does."""
    made = [
        (path, found[2])
        for each, id in ids
        if (found := re.fullmatch(rf"(\w+?){_VIEW_ACTION}(_\d+)?", id))
        and (path := _literals(route_of_path(each.path)))
        and squash(found[1]).endswith(squash(" ".join(path)))
    ]
    return len(made) > 0.8 * len(ids) and any(
        path[1:] or action in ("partial_update", "destroy") for path, action in made
    )


def _is_generated(id: str, operation: Written) -> bool:
    """Whether a tool made the id: from the route, a module's name, or the tag and summary."""
    path = re.sub(r"\W", "_", operation.path.partition("?")[0])
    start, _, method = id.rpartition("_")
    title = " ".join([*operation.tags[:1], as_text(operation.node.get("summary"))])
    return (
        (method in _HTTP and start.endswith(path))  # FastAPI's way.
        or "{" in id
        or bool(re.search(r"_api_(routes|routers|views|v\d+)_", id))
        or (
            bool(re.fullmatch(r"[a-z\d]+(-[a-z\d]+)+", id))
            and squash(title) == squash(id)
        )
    )


def _split(id: str, operation: Written) -> Name:
    """Nothing if the id has no group."""
    said = words(id)
    if not said or said[0] in _HTTP:
        return ()
    if "/" in id or "." in id:
        return () if NOISE.fullmatch(said[0]) else snake_steps(re.split("[/.]", id))
    tags = {squash(tag).removesuffix("s"): tag for tag in operation.tags}
    parts = re.split("[_-]", id) if "_" in id else list(said)
    for end in range(len(parts) - 1, 0, -1):
        group = " ".join(parts[:end])
        if tag := tags.get(squash(group).removesuffix("s")):
            group = tag if "." in tag else group
            break
    else:
        is_short = len(said[0]) > 2 and any(tag.startswith(said[0]) for tag in tags)
        if said[0] in _ANY_VERB or NOISE.fullmatch(said[0]):
            return ()
        if not ("_" in id or is_short):
            return ()
        parts, end = id.split("_") if "_" in id else parts, 1
        group = parts[0]
    method = " ".join(parts[end:])
    if "_" not in id and said[0] in _ANY_VERB or not any(map(str.isalpha, method)):
        return ()
    if NOISE.fullmatch(squash(group)):
        return ()
    return snake_steps([*re.sub("(?<=.)Controller$", "", group).split("."), method])
