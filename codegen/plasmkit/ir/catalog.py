"""A compiled catalog, with its entities and credentials."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NotRequired, TypeAlias

from typing_extensions import TypedDict

from .capabilities import Capability
from .mappings import Server
from .types import Hints, ValueType


class SegmentDerive(TypedDict):
    """Piece `index` of a `/`-separated string, after the first prefix that fits."""

    kind: Literal["segment"]
    prefixes: list[str]
    index: int


class PairDerive(TypedDict):
    """`value_key` of the first object in a list whose `match_key` is `equals`."""

    kind: Literal["pair"]
    equals: str
    match_key: str
    value_key: str
    ignore_case: bool


class MemberDerive(TypedDict):
    """One member of an object."""

    kind: Literal["member"]
    key: str
    ignore_case: bool


class ColonPairDerive(TypedDict):
    """The first `segment:value` in `prefer_keys`, else in the blocks' `ref_key`."""

    kind: Literal["colon_pair"]
    segment: str
    prefer_keys: list[str]
    blocks_key: str
    ref_key: str


Derive: TypeAlias = SegmentDerive | PairDerive | MemberDerive | ColonPairDerive


class Field(TypedDict):
    """A column of an entity, read at `path` in a row's JSON.

    `required` is the catalog's word. `always` is what a typed client promises: the field
    is part of the key, or is required and provided by every read of the entity.

    A key field that some rows lack is `optional`, and then not `always`. `argument` is the
    keyword under which methods take a key field, if that is not its attribute.
    """

    name: str
    code_name: str | None
    type: ValueType
    required: bool
    always: bool
    description: str
    path: list[str]
    derive: Derive | None
    hints: Hints
    optional: NotRequired[bool]
    argument: NotRequired[str]


class CallLink(TypedDict):
    """Call a read. `bindings` maps its key parts and arguments to the parent's fields."""

    kind: Literal["call"]
    capability: str
    bindings: dict[str, str]


class EmbeddedLink(TypedDict):
    """The rows lie at `path` in the parent's JSON, where null fans out over an array.

    Each is completed by the capability `get`, if there is one. When the path is missing,
    `fallback` is followed, if there is one; else the parent is read again through its
    default get.
    """

    kind: Literal["embedded"]
    path: list[str | None]
    get: str | None
    fallback: CallLink | EmbeddedLink | None


class FieldLink(TypedDict):
    """The parent's field of this relation's name is the key for the capability `get`."""

    kind: Literal["field"]
    get: str


class ViewLink(TypedDict):
    """Only a view fills the relation."""

    kind: Literal["view"]


Link: TypeAlias = CallLink | EmbeddedLink | FieldLink | ViewLink


class Relation(TypedDict):
    """A link from one row to others: a declared relation, or a `ref` field.

    `link` is null if it cannot be followed. Whatever `link` says, a row that a view built
    uses the rows that the view gave it.
    """

    name: str
    code_name: str | None
    source: Literal["relation", "field"]
    target: str
    cardinality: Literal["one", "many"]
    description: str
    link: Link | None
    hints: Hints
    resource: NotRequired[list[str]]


class Entity(TypedDict):
    """A record type.

    `id_field` is among `fields`; a string field is added for one that the catalog
    does not declare. `key` names the fields that identify a row: `[id_field]`, or two or
    more for a compound key. With `id_from_request`, a get's key is its row's id.
    `capabilities` lists the entity's own, in the catalog's order.

    If its rows have no identity, `key` and `id_field` are both empty.

    With `shapes`, its rows are those named object types, each with its own model, and
    `fields` is what programs see of them. It then has no model of its own. A `derived`
    entity is made by the compiler, so that programs can read a reply that is no
    entity's shape; it has no shapes and no capabilities.

    `resource` leads from a client to its methods, unless a capability or relation has its own.
    """

    name: str
    code_name: str | None
    description: str
    aliases: list[str]
    abstract: bool
    fields: dict[str, Field]
    id_field: str
    id_path: list[str] | None
    id_from_request: bool
    key: list[str]
    default_get: str | None
    capabilities: list[str]
    relations: dict[str, Relation]
    hints: Hints
    shapes: NotRequired[list[str]]
    derived: NotRequired[bool]
    resource: NotRequired[list[str]]


class SecretAuth(TypedDict):
    """One secret, sent after `prefix` in the header, query or cookie `name`.

    `env` lists the environment variables to try, in order. With `prefix_once`, a secret
    that starts with the prefix, in any case, is sent as it is. With `basic`, the secret is
    `user:password`, and its UTF-8 is sent in base64. At `refresh_url`, a caller's OAuth
    refresh token gets the secret.
    """

    scheme: Literal["header", "query", "cookie"]
    name: str
    prefix: str
    env: list[str]
    optional: bool
    prefix_once: NotRequired[bool]
    basic: NotRequired[bool]
    refresh_url: NotRequired[str]


class ClientCredentialsAuth(TypedDict):
    """OAuth client credentials. A variable in `env` may hold a token, ready for use."""

    scheme: Literal["client_credentials"]
    token_url: str
    client_id_env: str | None
    client_secret_env: str | None
    scopes: list[str]
    refresh_url: NotRequired[str]
    env: NotRequired[list[str]]


Auth: TypeAlias = SecretAuth | ClientCredentialsAuth


class SavedProgram(TypedDict):
    """`text` has `\\n` line ends, and `description` is its opening comment."""

    description: str
    text: str


class HmacSignature(TypedDict):
    """`header` has, after `prefix`, the HMAC of `signed` with its `{body}` filled in.

    `timestamp_header` has, after `timestamp_prefix`, the Unix time for its `{timestamp}`.
    """

    header: str
    prefix: str
    algorithm: Literal["sha1", "sha256", "sha512"]
    encoding: Literal["hex", "base64"]
    signed: str
    timestamp_header: str | None
    timestamp_prefix: str


class Webhooks(TypedDict):
    """The requests that an API sends. With no `signature` they are Standard Webhooks.

    `events` is by the value of `event_header`, which that of the body's `event_member`
    may follow. With no such header it has one entry, whose type fits every event,
    and `variants` has the type of each event by its declared name.
    """

    signature: HmacSignature | None
    event_header: str | None
    event_member: str | None
    events: dict[str, ValueType]
    variants: NotRequired[dict[str, ValueType]]


class Catalog(TypedDict):
    """Everything that a client or tool needs, fully resolved.

    `id` is the name of the catalog's directory. `hash` covers all other members.
    `base_url_env` is the variable that overrides `base_url`. `schemas` holds the JSON
    Schemas that `json` types refer to. `programs` is by the stem of each one's file.

    `credentials` has the schemes by name, if the catalog names them; `auth` is then the
    first. `server` is the template of `base_url`, if that has variables. `servers` lists
    the operations' own. `security` lists the sets of schemes that operations accept at
    the base URL's host, best first: a public request gets the first that the caller has.

    `class_names` has the names that the catalog fixes for generated classes.
    """

    ir_version: Literal[2]
    id: str
    hash: str
    version: int
    base_url: str
    base_url_env: str
    auth: Auth | None
    hints: Hints
    entities: Mapping[str, Entity]
    capabilities: Mapping[str, Capability]
    types: Mapping[str, ValueType]
    programs: Mapping[str, SavedProgram]
    credentials: NotRequired[dict[str, Auth]]
    server: NotRequired[Server]
    servers: NotRequired[list[Server]]
    security: NotRequired[list[dict[str, list[str]]]]
    webhooks: NotRequired[Webhooks]
    class_names: NotRequired[dict[str, str]]


def declared_events(catalog: Catalog) -> dict[str, ValueType]:
    """The type of each webhook event, by its declared name."""
    webhooks = catalog.get("webhooks")
    return webhooks.get("variants", webhooks["events"]) if webhooks else {}


def declared_entities(catalog: Catalog) -> list[str]:
    """The names of a catalog's entities, without those derived for replies."""
    return [name for name, each in catalog["entities"].items() if "derived" not in each]
