"""Writes the description of a module as Python source."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

from ..casing import snake
from . import hints
from .hints import ABI, Hint, Subscript, Symbol
from .layout import INDENT, Brackets, Piece, Program, Union, lay_out, literal
from .model_modules import INIT
from .source import MODELS, RUNTIME, Source, statements
from .specs import (
    Alias,
    Brand,
    Class,
    Client,
    Dictionary,
    Method,
    Mount,
    ProgramMethod,
    Programs,
    Resource,
    Signature,
    Types,
    Webhooks,
)

_LAZY_VERBS = ("_rows", "_list", "_many")
_ASYNC = {
    symbol: Symbol(symbol.module, f"Async{symbol.name}")
    for symbol in (hints.DOWNLOAD, hints.ROWS, hints.STREAM)
}
_INIT_DOC = "The id types, and all models and input types. Each loads when first used."
_CLIENT_DOCS = {
    "": "A client for the `{}` API. Close it, or use it in a `with` block.",
    "Async": "An async client for the `{}` API. Use it in an `async with` block.",
}
_WEBHOOKS = '''\
class {prefix}Webhooks({base}):
    """Reads the requests that the API sends to you."""

    def unwrap(
        self, body: {text}, headers: {headers}, *, secret: {text}
    ) -> _Event:
        """Check a webhook's signature, and give its event.

        `body` must be exactly what arrived. Raises `SignatureError` if the signature
        is missing, wrong or stale.
        """
        reader = {reader}(self._package, self._session, body, headers)
        event: _Event = reader.verified(secret)
        return event

    def unsafe_unwrap(self, body: {text}, headers: {headers}) -> _Event:
        """Give a webhook's event without checking who sent it."""
        reader = {reader}(self._package, self._session, body, headers)
        event: _Event = reader.event()
        return event

'''

Lines = Iterator[str]


def render(
    spec: Types | Resource | Programs | Webhooks | Client,
    runtime: str = RUNTIME,
    *,
    use_black: bool = True,
) -> str:
    """Without `use_black`, a line that our own layout cannot break is left too long."""
    source = partial(Source, runtime=runtime, use_black=use_black)
    narrows = False
    match spec:
        case Types():
            classes = [d for d in spec.definitions if isinstance(d, Class)]
            taken = [definition.name for definition in spec.definitions]
            if spec.module == INIT:
                taken += [each.attributes[0].name for each in classes]
                py = source([*taken, *spec.imports], {})
                doc, lines = _INIT_DOC, _models_init(py, spec)
            else:
                doc = _module_doc(spec.module, taken)
                taken += [each.name for c in classes for each in c.attributes]
                narrows = any(each.narrows for each in classes)
                lines = _types(py := source(taken, spec.imports), spec)
        case Resource():
            taken = [spec.name, spec.async_name, *(m.name for m in spec.methods)]
            taken += [mount.attribute for mount in spec.mounts]
            # A parameter hides a name only from the method's body.
            if MODELS.name in (p for m in spec.methods for p in _variables(m)):
                taken.append(MODELS.name)
            doc, lines = spec.module_doc, _resource(py := source(taken), spec)
        case Programs():
            taken = ["Programs", "AsyncPrograms"]
            taken += [name for m in spec.methods for name in (m.name, m.constant)]
            keywords = {each.name for m in spec.methods for each in m.keywords}
            taken += keywords & {MODELS.name, hints.DICT.name, hints.STR.name}
            doc = "The saved programs, and a method for each."
            lines = _programs(py := source(taken), spec)
        case Webhooks():
            doc = "The methods that read webhooks."
            lines = _webhooks(py := source(["Webhooks", "AsyncWebhooks"]), spec)
        case Client():
            doc = "The clients. A resource is loaded when it is first used."
            lines = _client(py := source(["Client", "AsyncClient"]), spec)
    return py.finish(doc, "\n".join(lines), narrows=narrows)


def _module_doc(module: str, names: list[str]) -> str:
    """Names the type that the module is named for, or else its last."""
    main = next((name for name in names if snake(name) == module), names[-1])
    if len(names) == 1:
        return f"The type `{main}`."
    return f"`{main}` and the types that go with it."


def _if_checking(py: Source) -> str:
    return f"if {py.use('typing', 'TYPE_CHECKING')}:"


def _checked_imports(py: Source, symbols: list[Symbol]) -> Lines:
    """The block of imports that only a type checker reads."""
    yield _if_checking(py)
    for statement in statements({each: each.name for each in symbols}, 1):
        yield INDENT + statement


# Models


def _models_init(py: Source, spec: Types) -> Lines:
    lazy = [Symbol(f".{spec.imports[n]}", n) for n in sorted(spec.imports)]
    classes = [d for d in spec.definitions if isinstance(d, Class | Brand)]
    defined = [each.name for each in spec.definitions]
    if spec.part == "code":
        yield "# Type checkers and editors read `__init__.pyi` in place of this file."
        yield f"__getattr__, __dir__ = {py.use(ABI, 'lazy_table')}(\n    __name__,"
        yield INDENT + lay_out(Brackets("[", [*map(literal, defined)], "],"), 1)
        yield '    """'
        yield py.prose("\n".join(f"{name} {module}" for module, name in lazy))
        yield '""",\n)\n'
        yield from _unchecked_classes(py, classes, 0)
    else:
        if lazy:
            yield from _checked_imports(py, lazy)
            yield from _lazy_imports(py, lazy) if spec.part == "whole" else [""]
        if classes:
            yield _if_checking(py) + "\n" * (spec.part == "whole")
            yield from _checked_classes(py, classes)
        if classes and spec.part == "whole":
            yield "else:"
            yield from _unchecked_classes(py, classes, 1)
    yield from (f"{py.alias(d)}\n" for d in spec.definitions if isinstance(d, Alias))
    if spec.part == "code":
        return
    if names := sorted([*defined, *spec.imports]):
        yield from ("__all__ = [", *(f"    {literal(name)}," for name in names), "]")
    else:
        yield "__all__: list[str] = []"


def _lazy_imports(py: Source, symbols: list[Symbol]) -> Lines:
    yield f"else:\n    __getattr__, __dir__ = {py.use(ABI, 'lazy')}("
    yield "        __name__,\n        {"
    for module, name in symbols:
        yield f"            {literal(name)}: {literal(module)},"
    yield "        },\n    )\n"


def _checked_classes(py: Source, classes: list[Class | Brand]) -> Lines:
    for type in classes:
        yield f"    class {type.name}({py.term(type.base)}):"
        yield f"        {py.doc(type.doc, 2)}"
        if isinstance(type, Class):
            tag = type.attributes[0]
            yield f"\n        {tag.name}: {py.hint(tag.hint)}"
        py.define(type.name)
        yield ""


def _unchecked_classes(py: Source, classes: list[Class | Brand], depth: int) -> Lines:
    """What stands at run time for the classes that only type checkers see."""
    for type in classes:
        if isinstance(type, Class):
            yield f"{INDENT * depth}{type.name} = {py.term(type.base)}"
        else:
            head = f"{type.name} = {py.use('typing', 'NewType')}("
            items = [literal(type.name), py.term(type.plain)]
            yield INDENT * depth + lay_out(Brackets(head, items, ")"), depth)
        py.define(type.name)
    yield from [""] * bool(classes)


def _types(py: Source, spec: Types) -> Lines:
    for above, type in pairwise([None, *spec.definitions]):
        assert type is not None and not isinstance(type, Brand)
        if above:
            yield "\n" * (isinstance(type, Class) or isinstance(above, Class))
        if isinstance(type, Class):
            yield from _class(py, type)
        elif isinstance(type, Dictionary):
            yield f"{type.name} = {py.dictionary(type)}("
            yield f"    {literal(type.name)},\n    {{"
            yield from (f"        {py.entry(a, type.name)}," for a in type.attributes)
            yield "    },\n)"
        else:
            yield py.alias(type)
            if type.doc.strip():
                yield py.doc(type.doc, 0)
            if anchor := py.anchor(type):
                yield anchor
        py.define(type.name)
    if statement := py.late_import():
        yield "\n" * isinstance(spec.definitions[-1], Class)
        yield statement


def _class(py: Source, type: Class) -> Lines:
    yield py.settled(f"class {type.name}({py.term(type.base)}):", 0, "pass")
    if has_doc := bool(type.doc.strip()):
        yield INDENT + py.doc(type.doc, 1)
    elif not type.attributes and not type.extra:
        yield "    pass"
    gap = has_doc
    for index, attribute in enumerate(type.attributes):
        is_described = bool(attribute.doc.strip())
        if gap or index and is_described:
            yield ""
        yield INDENT + py.attribute(attribute, type.name)
        if gap := is_described:
            yield INDENT + py.doc(attribute.doc, 1)
    if type.extra:
        if type.attributes or has_doc:
            yield ""
        yield f"    {_if_checking(py)}\n\n        @{py.use('builtins', 'property')}"
        result = py.term(Subscript(hints.DICT, [[hints.STR], [*type.extra]]))
        yield f"        def model_extra(self) -> {result}: ..."


# Clients and resources


def _preamble(py: Source, mounts: Sequence[Mount] = ()) -> Lines:
    py.use("__future__", "annotations")
    if mounts:
        symbols = [Symbol(m.module, n) for m in mounts for n in (m.name, m.async_name)]
        yield from _checked_imports(py, symbols)
        yield "\n"


def _mounted(py: Source, mount: Mount, is_async: bool) -> str:
    name = mount.async_name if is_async else mount.name
    return INDENT + py.mount(mount.attribute, name)


def _mount_table(mounts: Sequence[Mount], is_async: bool) -> str:
    entries = []
    for attribute, module, name, async_name in mounts:
        place = [literal(module), literal(async_name if is_async else name)]
        entries.append(Brackets(f"{literal(attribute)}: (", place, ")", "spread"))
    return INDENT + lay_out(Brackets("_resources = {", entries, "}", "column"), 1)


def _client(py: Source, spec: Client) -> Lines:
    yield from _preamble(py, spec.mounts)
    if spec.schemes:
        head = f"_Scheme = {py.use('typing', 'Literal')}["
        yield lay_out(Brackets(head, [*map(literal, spec.schemes)], "]"), 0) + "\n\n"
    for prefix, doc in _CLIENT_DOCS.items():
        base = py.use(ABI, f"{prefix}BaseClient") + "[_Scheme]" * bool(spec.schemes)
        yield f"class {prefix}Client({base}):"
        yield f"    {py.doc(doc.format(spec.catalog_id), 1)}\n"
        for mount in spec.mounts:
            waiver = "  # type: ignore[assignment, unused-ignore]"
            hides = mount.attribute == "request"
            yield _mounted(py, mount, bool(prefix)) + waiver * hides
        if spec.mounts:
            yield ""
        yield f"    _package = {py.use('._catalog', 'PACKAGE')}"
        yield _mount_table(spec.mounts, bool(prefix)) + "\n\n"


def _resource(py: Source, spec: Resource) -> Lines:
    yield from _preamble(py, spec.mounts)
    for name, is_async in (spec.name, False), (spec.async_name, True):
        yield f"class {name}({py.use(ABI, 'Async' * is_async + 'Resource')}):"
        yield f"    {py.doc(spec.doc, 1)}\n"
        if spec.mounts:
            yield from (_mounted(py, mount, is_async) for mount in spec.mounts)
            yield "\n" + _mount_table(spec.mounts, is_async)
        if spec.entity:
            yield f"    _entity = {literal(spec.entity)}"
        for method in spec.methods:
            yield ""
            yield from _method(py, method, spec.entity, is_async)
            if method.name == spec.get:
                yield f"\n    get = {method.name}"
        yield "\n"


def _method(py: Source, method: Method, entity: str, is_async: bool) -> Lines:
    for signature in method.overloads:
        yield f"    @{py.use('typing', 'overload')}"
        yield f"    {_define(py, method, signature, is_async, ' ...')}\n"
    if method.deprecated:
        message = literal(f"The API has deprecated {method.route or method.name}.")
        decorator = f"@{py.use('typing_extensions', 'deprecated')}({message})"
        both = py.settled(f"{decorator}\n    def f():", 1, "pass")
        yield INDENT + both.rpartition("\n")[0]
    yield f"    {_define(py, method, method.signature, is_async)}"
    yield f"        {py.doc(method.doc, 2, method.route)}"
    yield f"        {_body(py, method, entity, is_async)}"


def _webhooks(py: Source, spec: Webhooks) -> Lines:
    yield from _preamble(py)
    names = {
        "reader": py.use(ABI, "WebhookReader"),
        "text": py.hint([hints.STR, hints.BYTES]),
        "headers": py.use(ABI, "Headers"),
    }
    yield _if_checking(py)
    event = Union(f"_Event: {py.use('typing', 'TypeAlias')} = ", py.terms(spec.event))
    yield f"    {py.settled(lay_out(event, 1), 1)}\n\n"
    for prefix in "", "Async":
        if own := spec.base:
            module = "." + own.module.rpartition(".")[2]
            base = py.use(module, own.async_name if prefix else own.name)
        else:
            base = py.use(ABI, f"{prefix}Resource")
        yield _WEBHOOKS.format(prefix=prefix, base=base, **names)


def _programs(py: Source, spec: Programs) -> Lines:
    yield from _preamble(py)
    yield from (f"{py.verbatim(m.constant, m.text)}\n" for m in spec.methods)
    yield ""
    for prefix in "", "Async":
        yield f"class {prefix}Programs({py.use(ABI, f'{prefix}BasePrograms')}):"
        yield '    """The catalog\'s saved programs. A call runs one to its end."""'
        for method in spec.methods:
            yield f"\n    {_define_program(py, method, bool(prefix))}"
            yield f"        {py.doc(method.doc, 2)}"
            yield f"        {_program_body(py, method, bool(prefix))}"
        yield "\n"


def _variables(method: Method) -> list[str]:
    return [*method.passed, *method.entries.values(), *method.holes]


def _awaits(method: Method, is_async: bool) -> bool:
    return is_async and method.verb not in _LAZY_VERBS


def _async_result(result: Hint) -> Hint:
    hint: Hint = []
    for term in result:
        if isinstance(term, Subscript):
            term = term._replace(base=_ASYNC.get(term.base, term.base))
        hint.append(_ASYNC.get(term, term) if isinstance(term, Symbol) else term)
    return hint


def _define(
    py: Source, method: Method, signature: Signature, is_async: bool, end: str = ""
) -> str:
    """A method's `def`, with `end` after the colon."""
    items: list[Piece] = ["self"]
    if signature.positional:
        items.append(py.parameter(signature.positional, method.name))
    # An overload may not offer `self` by keyword, since the implementation does not.
    if method.signature.positional:
        items.append("/")
    if signature.keywords:
        items += [
            "*",
            *(py.parameter(each, method.name) for each in signature.keywords),
        ]
    head = f"{'async ' if _awaits(method, is_async) else ''}def {method.name}("
    result = _async_result(signature.result) if is_async else signature.result
    tail = f") -> {py.hint(result)}:{end}"
    return py.settled(lay_out(Brackets(head, items, tail), 1), 1, "" if end else "pass")


def _body(py: Source, method: Method, entity: str, is_async: bool) -> str:
    items: list[Piece] = [py.term(method.model)] if method.model else []
    if method.capability is None and not items:
        items.append("None")
    items += [Program(method.text), *method.passed]
    if method.entries:
        entries = [f"{literal(key)}: {name}" for key, name in method.entries.items()]
        items.append(Brackets("{", entries, "}", "spread"))
    items += [f"{name}={name}" for name in method.holes]
    is_own = method.entity in (entity, "")
    owner = "self" if is_own else f"self._of({literal(method.entity)})"
    head = f"return {'await ' * _awaits(method, is_async)}{owner}.{method.verb}("
    return py.settled(lay_out(Brackets(head, items, ")"), 2), 2)


def _define_program(py: Source, method: ProgramMethod, is_async: bool) -> str:
    keywords = [py.parameter(each, method.name) for each in method.keywords]
    items: list[Piece] = ["self", "*", *keywords] if keywords else ["self"]
    head = f"{'async ' if is_async else ''}def {method.name}("
    return lay_out(Brackets(head, items, f") -> {py.hint(method.result)}:"), 1)


def _program_body(py: Source, method: ProgramMethod, is_async: bool) -> str:
    gives = method.cardinality != "none"
    items = [py.term(method.model) if method.model else "None"] if gives else []
    items += [literal(method.program), method.constant]
    items += [f"{each.name}={each.name}" for each in method.keywords]
    call = f"{'await ' if is_async else ''}self._{method.cardinality}("
    return lay_out(Brackets(f"return {call}" if gives else call, items, ")"), 2)
