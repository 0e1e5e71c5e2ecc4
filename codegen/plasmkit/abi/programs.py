"""The base classes of `client.programs`. Only a package that has programs loads them.

A method passes its program's name, text and keywords to the helper for its cardinality.
The model argument gives the result its type.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import ArgumentError, FieldError, ProgramError
from ..ir.plan_walk import nested_rows, shape_of
from ..runtime.connection import Connection
from ..runtime.decode.model import Model
from ..runtime.decode.readers import DecodeContext, Readers
from ..runtime.decode.records import Record
from ..runtime.http.effects import Flow
from ..runtime.http.errors import after_write, mask
from ..runtime.http.options import Options
from ..runtime.http.retry import HttpSession
from ..runtime.http.sync_driver import SyncDriver
from ..runtime.package import Package
from ..runtime.program.context import RunContext, masked
from ..runtime.program.errors import HoleError
from ..runtime.program.execute import dry_run, execute_checked, rows_of
from ..runtime.program.prepared import PreparedPlan
from ..runtime.program.rows import Item
from ..runtime.row_builder import RowBuilder, RowReader
from ..values.documents import MISSING, dig

if TYPE_CHECKING:
    from ..ir.bundle import Compiled
    from ..ir.catalog import Field
    from ..ir.plan import Column, Plan, Root
    from ..ir.types import ValueType
    from ..runtime.http.async_driver import AsyncDriver
    from ..runtime.package import Package

T = TypeVar("T")


class _BasePrograms:
    def __init__(self, driver: Any, session: HttpSession, package: Package) -> None:
        self._driver = driver
        self._session = session
        self._package = package

    def _call(self, name: str, text: str, given: Mapping[str, Any]) -> Flow[Any]:
        return _saved(self._package, name, text).call(self._session, given)


class BasePrograms(_BasePrograms):
    _driver: SyncDriver

    def _one(self, _: type[T] | None, name: str, text: str, /, **given: Any) -> T:
        result: T = self._driver.run(self._call(name, text, given))
        return result

    def _optional(
        self, _: type[T] | None, name: str, text: str, /, **given: Any
    ) -> T | None:
        result: T | None = self._driver.run(self._call(name, text, given))
        return result

    def _many(
        self, _: type[T] | None, name: str, text: str, /, **given: Any
    ) -> list[T]:
        return self._one(list, name, text, **given)

    def _none(self, name: str, text: str, /, **given: Any) -> None:
        self._driver.run(self._call(name, text, given))


class AsyncBasePrograms(_BasePrograms):
    _driver: AsyncDriver

    async def _one(self, _: type[T] | None, name: str, text: str, /, **given: Any) -> T:
        result: T = await self._driver.run(self._call(name, text, given))
        return result

    async def _optional(
        self, _: type[T] | None, name: str, text: str, /, **given: Any
    ) -> T | None:
        result: T | None = await self._driver.run(self._call(name, text, given))
        return result

    async def _many(
        self, _: type[T] | None, name: str, text: str, /, **given: Any
    ) -> list[T]:
        return await self._one(list, name, text, **given)

    async def _none(self, name: str, text: str, /, **given: Any) -> None:
        await self._driver.run(self._call(name, text, given))


class SavedProgram:
    def __init__(self, package: Package, compiled: Compiled) -> None:
        self._package = package
        self._compiled = compiled
        plan = compiled["plan"]
        # The model of a whole row is made from its JSON, and keeps it for `raw()`.
        whole = [root["node"] for root in plan["roots"] if not root["projected"]]
        self._prepared = PreparedPlan(plan, [package.catalog["id"]], raw=whole)
        self._label = f"programs.{compiled['method']}"
        roots = zip(plan["roots"], compiled["models"], compiled["nested"], strict=True)
        self._roots = [_RootReader(package, plan, *each) for each in roots]

    def call(self, session: HttpSession, given: Mapping[str, Any]) -> Flow[Any]:
        """What is wrong with `given` is an `ArgumentError`, and nothing is then sent."""
        package = self._package
        connections = {package.catalog["id"]: Connection(package, session)}
        try:
            with masked(connections):
                holes = {
                    hole: self._hole_value(keyword, given[keyword])
                    for keyword, hole in self._compiled["holes"].items()
                }
                run = RunContext(self._prepared, connections, holes, None, None)
                dry_run(run)
        except HoleError as error:
            keywords = {hole: k for k, hole in self._compiled["holes"].items()}
            keyword = keywords[error.hole]
            reason = "it cannot be None" if given[keyword] is None else error.reason
            raise ArgumentError(f"{self._label}: `{keyword}`: {reason}") from None
        except ProgramError as error:
            if error.code != "type_mismatch":
                raise
            problem = error.message.removesuffix(".")
            raise ArgumentError(f"{self._label}: {problem}") from None
        found = yield from execute_checked(run, connections)
        try:
            results = [
                root.result(items, session.options)
                for root, items in zip(self._roots, found, strict=True)
            ]
        except FieldError as error:
            if done := "; ".join(run.completed):
                after_write(error, f"the writes succeeded ({done})")
            mask(error, session.options.secrets)
            raise
        if (name := self._compiled["result"]) is None:
            return results[0]
        model = package.model(name)
        return model.model_construct(
            None, **dict(zip(model.model_fields, results, strict=True))
        )

    def _hole_value(self, keyword: str, value: Any) -> Any:
        """The value, or a row's id where the keyword takes either."""
        if isinstance(value, Model) and keyword in self._compiled["rows_for_ids"]:
            entity, attribute = self._compiled["rows_for_ids"][keyword]
            if (rows := self._package.shape(entity)).owns(value):
                if rows.model:
                    return getattr(value, attribute)
                return rows.key(value)[rows.entity["id_field"]]
        return value


class _RootReader:
    """Makes one root's result. Without a model, its rows stay dicts."""

    def __init__(
        self,
        package: Package,
        plan: Plan,
        root: Root,
        model: str | None,
        nested: Mapping[str, str],
    ) -> None:
        self._root = root
        entity = root["entity"] and package.catalog["entities"][root["entity"][1]]
        has_models = entity and entity.get("shapes") != []
        self._whole = bool(has_models) and not root["projected"]
        self._builder: RowBuilder | RowReader | None = None
        if model and root["entity"] and self._whole:
            name = shape_of(plan, root["node"], package.catalog)
            type: ValueType | None = {"type": "named", "target": name} if name else None
            self._builder = package.shape(root["entity"][1], type)
        elif model:
            fields = [_field(*each) for each in (root["columns"] or {}).items()]
            readers = (
                _NestedModels(package).readers(fields, root, nested)
                if nested
                else package.decoder
            )
            self._builder = RowReader(readers, fields, package.model(model))

    def result(self, items: list[Item], options: Options) -> Any:
        cardinality, builder = self._root["cardinality"], self._builder
        if cardinality == "none":
            return None
        context = DecodeContext(None, options.secrets, options.strict)
        rows: list[Any]
        if builder is None:
            rows = rows_of(self._root, items)
        else:
            build = (
                builder.rows if isinstance(builder, RowReader) else builder.build_all
            )
            rows = build(list(map(self._record, items)), context)
        if cardinality == "many":
            return rows
        if rows or cardinality == "optional":
            return rows[0] if rows else None
        return builder.rowless(None, context) if builder else {}

    def _record(self, item: Item) -> Record:
        if self._whole and item.record:
            return item.record
        fields = {
            name: value
            for name, column in (self._root["columns"] or {}).items()
            if (value := item.at(column["path"])) is not None
            or dig(item.sent, column["path"]) is not MISSING
        }
        return Record(None, fields, rows_of(self._root, [item])[0])


class _NestedModels:
    """A package's models, and those of the rows inside a program's columns."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self.name_of = package.name_of

    def model_of(self, name: str) -> type[Model]:
        if name in self._package.catalog["types"]:
            return self._package.model_of(name)
        return self._package.model(name.removeprefix("programs:"))

    def readers(
        self, fields: list[Field], root: Root, nested: Mapping[str, str]
    ) -> Readers:
        """Makes the `nested` models named types, and points `fields` at them."""
        types = dict(self._package.catalog["types"])
        for field, column in zip(fields, (root["columns"] or {}).values(), strict=True):
            if rows := nested_rows(column):
                types[name := f"programs:{nested[field['name']]}"] = rows
                named: ValueType = {"type": "named", "target": name}
                is_list = field["type"]["type"] == "array"
                field["type"] = {"type": "array", "items": named} if is_list else named
        return Readers({**self._package.catalog, "types": types}, self)


def _field(name: str, column: Column) -> Field:
    return {
        "name": name,
        "code_name": None,
        "type": column["type"] or {"type": "json"},
        "required": column["always"],
        "always": column["always"],
        "description": "",
        "path": column["path"],
        "derive": None,
        "hints": {},
    }


def _saved(package: Package, name: str, text: str) -> SavedProgram:
    program: SavedProgram | None = package.programs.get(name)
    if program is None:
        program = SavedProgram(package, package.compiled(name, text))
        package.programs[name] = program
    return program
