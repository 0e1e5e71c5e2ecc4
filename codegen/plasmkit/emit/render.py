"""Writes the description of a module as Python source."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from ..casing import snake
from . import hints
from .hints import ABI, Hint, Subscript, Symbol
from .layout import INDENT, Brackets, Items, Piece, Program, Union, lay_out, literal
from .model_modules import INIT
from .source import MODELS, RUNTIME, Source, may_change, statements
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
_OVERLOAD = Symbol("typing", "overload")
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
                doc = _INIT_DOC
                _models_init(py, spec, runtime)
            else:
                doc = _module_doc(spec.module, taken)
                taken += [each.name for c in classes for each in c.attributes]
                narrows = any(each.narrows for each in classes)
                _types(py := source(taken, spec.imports), spec)
        case Resource():
            taken = [spec.name, spec.async_name, *(m.name for m in spec.methods)]
            taken += [mount.attribute for mount in spec.mounts]
            # A parameter hides a name only from the method's body.
            if any(MODELS.name in _variables(method) for method in spec.methods):
                taken.append(MODELS.name)
            doc = spec.module_doc
            _resource(py := source(taken), spec)
        case Programs():
            taken = ["Programs", "AsyncPrograms"]
            taken += [name for m in spec.methods for name in (m.name, m.constant)]
            keywords = {each.name for m in spec.methods for each in m.keywords}
            taken += keywords & {MODELS.name, hints.DICT.name, hints.STR.name}
            doc = "The saved programs, and a method for each."
            _programs(py := source(taken), spec)
        case Webhooks():
            doc = "The methods that read webhooks."
            _webhooks(py := source(["Webhooks", "AsyncWebhooks"]), spec)
        case Client():
            doc = "The clients. A resource is loaded when it is first used."
            _client(py := source(["Client", "AsyncClient"]), spec)
    return py.finish(doc, narrows=narrows)


def _module_doc(module: str, names: list[str]) -> str:
    """Names the type that the module is named for, or else its last."""
    if len(names) == 1:
        return f"The type `{names[0]}`."
    main = next((name for name in names if snake(name) == module), names[-1])
    return f"`{main}` and the types that go with it."


def _if_checking(py: Source) -> str:
    return f"if {py.use('typing', 'TYPE_CHECKING')}:"


def _checked_imports(py: Source, symbols: list[Symbol]) -> None:
    """The block of imports that only a type checker reads."""
    py.write(_if_checking(py))
    py.write(*(INDENT + s for s in statements({s: s.name for s in symbols}, 1)))


# Models


def _models_init(py: Source, spec: Types, runtime: str) -> None:
    lazy = [Symbol(f".{spec.imports[n]}", n) for n in sorted(spec.imports)]
    classes = [d for d in spec.definitions if isinstance(d, Class | Brand)]
    defined = [each.name for each in spec.definitions]
    if spec.part == "code":
        # At run time each of these is `Unknown`, which most calls need not load.
        unknown = [each.name for each in classes if isinstance(each, Class)]
        lazy += [Symbol(f"{runtime}:{hints.UNKNOWN.name}", name) for name in unknown]
        defined = [name for name in defined if name not in unknown]
        classes = [each for each in classes if isinstance(each, Brand)]
        py.write(
            "# Type checkers and editors read `__init__.pyi` in place of this file.",
            f"__getattr__, __dir__ = {py.use(ABI, 'lazy_table')}(\n    __name__,",
            INDENT + lay_out(Brackets("[", [*map(literal, defined)], "],"), 1),
            '    """',
        )
        py.prose("\n".join(f"{name} {module}" for module, name in lazy))
        py.write('""",\n)\n')
        _unchecked_classes(py, classes, 0)
    else:
        if lazy:
            _checked_imports(py, lazy)
            if spec.part == "whole":
                _lazy_imports(py, lazy)
            py.blank()
        if classes:
            py.write(_if_checking(py) + "\n" * (spec.part == "whole"))
            _checked_classes(py, classes)
        if classes and spec.part == "whole":
            py.write("else:")
            _unchecked_classes(py, classes, 1)
    for each in spec.definitions:
        if isinstance(each, Alias):
            py.alias(each)
            py.blank()
    if spec.part == "code":
        return
    if names := sorted([*defined, *spec.imports]):
        py.write("__all__ = [", *(f"    {literal(name)}," for name in names), "]")
    else:
        py.write("__all__: list[str] = []")


def _lazy_imports(py: Source, symbols: list[Symbol]) -> None:
    py.write(
        f"else:\n    __getattr__, __dir__ = {py.use(ABI, 'lazy')}(",
        "        __name__,\n        {",
        *(f"            {literal(name)}: {literal(home)}," for home, name in symbols),
        "        },\n    )",
    )


def _checked_classes(py: Source, classes: list[Class | Brand]) -> None:
    for type in classes:
        py.write(f"    class {type.name}({py.term(type.base)}):")
        py.doc(type.doc, 2)
        if isinstance(type, Class):
            tag = type.attributes[0]
            py.write(f"\n        {tag.name}: {py.hint(tag.hint)}")
        py.define(type.name)
        py.blank()


def _unchecked_classes(py: Source, classes: list[Class | Brand], depth: int) -> None:
    """What stands at run time for the classes that only type checkers see."""
    for type in classes:
        if isinstance(type, Class):
            py.write(f"{INDENT * depth}{type.name} = {py.term(type.base)}")
        else:
            head = f"{type.name} = {py.use('typing', 'NewType')}("
            items = [literal(type.name), py.term(type.plain)]
            py.write(INDENT * depth + lay_out(Brackets(head, items, ")"), depth))
        py.define(type.name)
    py.blank(bool(classes))


def _types(py: Source, spec: Types) -> None:
    for above, type in pairwise([None, *spec.definitions]):
        assert type is not None and not isinstance(type, Brand)
        if above:
            py.blank(2 if isinstance(type, Class) or isinstance(above, Class) else 1)
        if isinstance(type, Class):
            _class(py, type)
        elif isinstance(type, Dictionary):
            py.write(
                f"{type.name} = {py.dictionary(type)}(",
                f"    {literal(type.name)},\n    {{",
                *(f"        {py.entry(a, type.name)}," for a in type.attributes),
                "    },\n)",
            )
        else:
            py.alias(type)
            if type.doc.strip():
                py.doc(type.doc, 0)
            py.anchor(type)
        py.define(type.name)
    py.late_import(2 if isinstance(spec.definitions[-1], Class) else 1)


def _class(py: Source, type: Class) -> None:
    py.statement(f"class {type.name}({py.term(type.base)}):", 0, "pass")
    if has_doc := bool(type.doc.strip()):
        py.doc(type.doc, 1)
    elif not type.attributes and not type.extra:
        py.write("    pass")
    gap = has_doc
    for index, attribute in enumerate(type.attributes):
        is_described = attribute.doc.strip() != ""
        if gap or index and is_described:
            py.blank()
        py.attribute(attribute, type.name)
        if gap := is_described:
            py.doc(attribute.doc, 1)
    if type.extra:
        py.blank(bool(type.attributes or has_doc))
        py.write(f"    {_if_checking(py)}\n\n        @{py.use('builtins', 'property')}")
        result = py.term(Subscript(hints.DICT, [[hints.STR], [*type.extra]]))
        py.write(f"        def model_extra(self) -> {result}: ...")


# Clients and resources


def _preamble(py: Source, mounts: Sequence[Mount] = ()) -> None:
    py.use("__future__", "annotations")
    if mounts:
        symbols = [Symbol(m.module, n) for m in mounts for n in (m.name, m.async_name)]
        _checked_imports(py, symbols)
        py.blank(2)


def _mount_table(py: Source, mounts: Sequence[Mount], is_async: bool) -> None:
    entries = []
    for attribute, module, name, async_name in mounts:
        place = [literal(module), literal(async_name if is_async else name)]
        entries.append(Brackets(f"{literal(attribute)}: (", place, ")", "spread"))
    py.write(INDENT + lay_out(Brackets("_resources = {", entries, "}", "column"), 1))


def _client(py: Source, spec: Client) -> None:
    _preamble(py, spec.mounts)
    if spec.schemes:
        head = f"_Scheme = {py.use('typing', 'Literal')}["
        py.write(lay_out(Brackets(head, [*map(literal, spec.schemes)], "]"), 0))
        py.blank(2)
    for prefix, doc in _CLIENT_DOCS.items():
        base = py.use(ABI, f"{prefix}BaseClient") + "[_Scheme]" * bool(spec.schemes)
        py.write(f"class {prefix}Client({base}):")
        py.doc(doc.format(spec.catalog_id), 1)
        py.blank()
        for mount in spec.mounts:
            waiver = "  # type: ignore[assignment, unused-ignore]"
            name = mount.async_name if prefix else mount.name
            py.mount(mount.attribute, name, waiver * (mount.attribute == "request"))
        py.blank(bool(spec.mounts))
        py.write(f"    _package = {py.use('._catalog', 'PACKAGE')}")
        _mount_table(py, spec.mounts, bool(prefix))
        py.blank(2)


def _resource(py: Source, spec: Resource) -> None:
    _preamble(py, spec.mounts)
    writers = [_MethodWriter(py, method, spec.entity) for method in spec.methods]
    for name, is_async in (spec.name, False), (spec.async_name, True):
        py.write(f"class {name}({py.use(ABI, 'Async' * is_async + 'Resource')}):")
        py.doc(spec.doc, 1)
        py.blank()
        if spec.mounts:
            for mount in spec.mounts:
                py.mount(mount.attribute, mount.async_name if is_async else mount.name)
            py.blank()
            _mount_table(py, spec.mounts, is_async)
        if spec.entity:
            py.write(f"    _entity = {literal(spec.entity)}")
        for method, writer in zip(spec.methods, writers, strict=True):
            py.blank()
            writer.write(is_async)
            if method.name == spec.get:
                py.write(f"\n    get = {method.name}")
        py.blank(2)


class _MethodWriter:
    """Writes a method into both classes, and lays out what they share only once."""

    def __init__(self, py: Source, method: Method, entity: str) -> None:
        self._py, self._method = py, method
        is_own = method.entity in (entity, "")
        self._owner = "self" if is_own else f"self._of({literal(method.entity)})"
        self._parameters: dict[int, Items] = {}
        self._arguments: Items | None = None

    def write(self, is_async: bool) -> None:
        py, method = self._py, self._method
        awaits = is_async and method.verb not in _LAZY_VERBS
        head = f"{'async ' * awaits}def {method.name}("
        for signature in method.overloads:
            py.write(f"    @{py.term(_OVERLOAD)}")
            py.statement(self._define(head, signature, is_async, " ..."), 1)
            py.blank()
        if method.deprecated:
            message = literal(f"The API has deprecated {method.route or method.name}.")
            py.decorator(f"@{py.use('typing_extensions', 'deprecated')}({message})")
        py.statement(self._define(head, method.signature, is_async), 1, "pass")
        py.doc(method.doc, 2, method.route)
        self._arguments = self._arguments or _arguments(py, method)
        call = f"return {'await ' * awaits}{self._owner}.{method.verb}("
        py.statement(self._arguments.between(call, ")"), 2)

    def _define(
        self, head: str, signature: Signature, is_async: bool, end: str = ""
    ) -> str:
        """A `def`, with `end` after the colon."""
        items = self._parameters.get(id(signature))
        if items is None or may_change(items.line):
            # An overload may not offer `self` by keyword, if the implementation does not.
            slash = self._method.signature.positional is not None
            items = _parameters(self._py, self._method.name, signature, slash)
            self._parameters[id(signature)] = items
        result = _async_result(signature.result) if is_async else signature.result
        return items.between(head, f") -> {self._py.hint(result)}:{end}")


def _parameters(py: Source, method: str, signature: Signature, slash: bool) -> Items:
    forms = [("self", "self,")]
    if signature.positional:
        forms.append(py.parameter(signature.positional, method))
    if slash:
        forms.append(("/", "/,"))
    if signature.keywords:
        forms.append(("*", "*,"))
        forms += [py.parameter(each, method) for each in signature.keywords]
    flats, spread = zip(*forms, strict=True)
    return Items(flats, spread, 1)


def _arguments(py: Source, method: Method) -> Items:
    """What a method's body gives to the helper of the base class."""
    items: list[Piece] = [py.term(method.model)] if method.model else []
    if method.capability is None and not items:
        items.append("None")
    items += [Program(method.text), *method.passed]
    if method.entries:
        entries = [f"{literal(key)}: {name}" for key, name in method.entries.items()]
        items.append(Brackets("{", entries, "}", "spread"))
    return Items.of([*items, *[f"{name}={name}" for name in method.holes]], 2)


def _webhooks(py: Source, spec: Webhooks) -> None:
    _preamble(py)
    names = {
        "reader": py.use(ABI, "WebhookReader"),
        "text": py.hint([hints.STR, hints.BYTES]),
        "headers": py.use(ABI, "Headers"),
    }
    py.write(_if_checking(py))
    event = Union(f"_Event: {py.use('typing', 'TypeAlias')} = ", py.terms(spec.event))
    py.statement(lay_out(event, 1), 1)
    py.blank(2)
    for prefix in "", "Async":
        if own := spec.base:
            module = "." + own.module.rpartition(".")[2]
            base = py.use(module, own.async_name if prefix else own.name)
        else:
            base = py.use(ABI, f"{prefix}Resource")
        py.write(_WEBHOOKS.format(prefix=prefix, base=base, **names))


def _programs(py: Source, spec: Programs) -> None:
    _preamble(py)
    for method in spec.methods:
        py.verbatim(method.constant, method.text)
        py.blank()
    py.blank()
    for prefix in "", "Async":
        py.write(f"class {prefix}Programs({py.use(ABI, f'{prefix}BasePrograms')}):")
        py.write('    """The catalog\'s saved programs. A call runs one to its end."""')
        for method in spec.methods:
            py.write(f"\n    {_define_program(py, method, bool(prefix))}")
            py.doc(method.doc, 2)
            py.write(f"        {_program_body(py, method, bool(prefix))}")
        py.blank(2)


def _variables(method: Method) -> list[str]:
    return [*method.passed, *method.entries.values(), *method.holes]


def _async_result(result: Hint) -> Hint:
    hint: Hint = []
    for term in result:
        if isinstance(term, Symbol):
            term = _ASYNC.get(term, term)
        elif isinstance(term, Subscript):
            term = Subscript(_ASYNC.get(term.base, term.base), term.arguments)
        hint.append(term)
    return hint


def _define_program(py: Source, method: ProgramMethod, is_async: bool) -> str:
    signature = Signature(None, method.keywords, method.result)
    items = _parameters(py, method.name, signature, False)
    head = f"{'async ' if is_async else ''}def {method.name}("
    return items.between(head, f") -> {py.hint(method.result)}:")


def _program_body(py: Source, method: ProgramMethod, is_async: bool) -> str:
    gives = method.cardinality != "none"
    items = [py.term(method.model) if method.model else "None"] if gives else []
    items += [literal(method.program), method.constant]
    items += [f"{each.name}={each.name}" for each in method.keywords]
    call = f"{'await ' if is_async else ''}self._{method.cardinality}("
    return lay_out(Brackets(f"return {call}" if gives else call, items, ")"), 2)
