"""Runs the steps of an import, from a document to the text of a catalog that compiles."""

from __future__ import annotations

import gc
import re
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..catalog import compiler, documents, sources
from ..catalog.hashing import Hashed
from ..errors import CatalogError
from ..ir.diagnostics import Diagnostic
from ..terminal import plural
from .audit import Loss, losses, shares
from .base64_text import mark_base64_text
from .class_names import keep_class_names
from .document import Document, Node, Progress, as_map
from .entities import Entities
from .files import FILES, sealed
from .keys import choose_keys
from .method_names import MethodNames
from .model import Endpoint
from .names_file import Names, NamesFile
from .names_record import as_comment
from .naming import name_capabilities, name_entities
from .operations import TOKEN, Reader, Written, select, written_operations
from .owner_names import OwnerNames
from .pagination import is_blind_guess
from .path_rows import find_path_rows
from .replies import Replies
from .schemas import Schemas
from .shapes import Shapes
from .webhooks import read_webhooks, written_webhooks
from .words import VARIABLE, Vocabulary
from .writer import Writer
from .yaml_text import yaml_text

if TYPE_CHECKING:
    from ..ir.catalog import Catalog


_UNPAGED = {
    True: "give their first page, and raise DecodeError if it shows that rows remain",
    False: "return one page, as a whole reply",
}


class Imported(NamedTuple):
    """`operations` counts those that were chosen. `left_out` gives each one's reason.

    `is_clean` says that `catalog` is what the files compile to, with no warning.
    `hashed` is what its hash was taken of.
    """

    files: dict[str, str]
    catalog: Catalog
    hashed: Hashed
    is_clean: bool
    operations: int
    excluded: int
    left_out: dict[str, str]
    lost: list[Loss]
    shares: dict[str, dict[str, bool]]
    warnings: list[str]


def convert(
    place: str,
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    base_url: str | None = None,
    overlays: Sequence[str] = (),
    catalog_id: str = "api",
    config: str | None = None,
    earlier: Mapping[str, Node] | None = None,
    names: NamesFile | None = None,
    progress: Progress | None = None,
) -> Imported:
    """`place` is a path or a URL, and `earlier` the capabilities of the import before.

    `names` are the names to keep, and `config` is the place of a `stainless.yml`.
    Raises `CatalogError` if nothing can be made of the document.
    """
    try:
        document = Document(place, progress)
        for overlay in overlays:
            from .overlay import apply_overlay  # Its library is slow to import.

            apply_overlay(document, overlay)
        return _Import(document, earlier or {}, names or NamesFile(), config).run(
            include, exclude, base_url, catalog_id
        )
    except RecursionError:
        raise CatalogError("the document's schemas nest too deeply") from None
    except UnicodeEncodeError:
        raise CatalogError("a name in the document has half a surrogate pair") from None


class _Import:
    def __init__(
        self,
        document: Document,
        earlier: Mapping[str, Node],
        names: NamesFile,
        config: str | None,
    ) -> None:
        self._names, self._config = names, config
        self._document, self._earlier = document, earlier
        self._left_out: dict[str, str] = {}
        self._has_webhooks = False
        self._plain: set[str] = set()
        """The operations that do without an entity, since theirs did not compile."""

    def run(
        self,
        include: Sequence[str],
        exclude: Sequence[str],
        base_url: str | None,
        catalog_id: str,
    ) -> Imported:
        document, left_out, catalog = self._document, self._left_out, None
        if not (written := list(written_operations(document))):
            raise CatalogError("the document has no operation under `paths`")
        # Webhooks are chosen together, as if they were one operation with that tag.
        hooks = Written("", "", {"tags": ["webhooks"]}, {})
        offered = written + [hooks] * bool(written_webhooks(document))
        chosen = select(offered, include, exclude)
        self._has_webhooks = hooks in chosen
        if not (chosen := [each for each in chosen if each is not hooks]):
            raise CatalogError("--include and --exclude leave no operation")
        self._check(chosen)
        owner = OwnerNames(document, written, self._config)
        proposals = MethodNames(written)
        entries, gone = self._names.follow([each.label for each in written])
        for warning in gone:
            document.warn(warning)
        while catalog is None:
            if not (kept := [each for each in chosen if each.label not in left_out]):
                label, reason = next(iter(left_out.items()))
                raise CatalogError(f"no operation can be imported; {label}: {reason}")
            document.announce(f"analysing {plural(len(kept), 'operation')}")
            shapes, endpoints = self._infer(kept, names := Names(entries))
            self._name(endpoints, names, owner, proposals)
            document.announce("writing the catalog")
            webhooks = (
                read_webhooks(document, shapes.schemas) if self._has_webhooks else {}
            )
            writer = Writer(
                document, shapes, endpoints, base_url, catalog_id, names, owner.models
            )
            values = writer.write(webhooks)
            shapes.close()
            document.announce("checking that it builds")
            hashed: Hashed = {}
            catalog, diagnostics = compiler.load_values(catalog_id, *values, hashed)
            # Only now, so that the text does not add to the peak of memory.
            files = dict(zip(FILES, map(yaml_text, values, (2, 1)), strict=True))
            is_large = (
                max(len(t.encode()) for t in files.values()) > documents.MAX_FILE_BYTES
            )
            if not (is_clean := not (diagnostics or is_large)):
                gc.collect()  # The command does not, and each further try adds garbage.
                catalog = self._compile_text(files, endpoints)
        if "webhooks" in catalog and (place := self._names.place_of("webhooks.unwrap")):
            raise CatalogError(
                f"{place}: `webhooks.unwrap` is the method that reads webhooks"
            )
        if fixed := keep_class_names(catalog, endpoints, writer.lines, names):
            catalog["class_names"] = fixed
            files[FILES[0]] += "\n" + yaml_text({"x-class-names": fixed}, 2)
        names_text = self._names.extended(names.new_lines())
        record = self._names.record(names_text, names, writer.targets)
        files[FILES[1]] += as_comment(record)
        files = {name: sealed(text) for name, text in files.items()}
        blind = (
            e for e in endpoints if is_blind_guess(e.operation, e.pagination or {})
        )
        if labels := ", ".join(each.operation.label for each in blind):
            document.warn(
                "page 1 is guessed to be the first; where the server counts from 0, set"
                f" `counter: 0` in the overlay, or these skip a page: {labels}"
            )
        files[sources.NAMES] = names_text
        for is_list, outcome in _UNPAGED.items():
            short = (e for e in endpoints if e.stops_short and e.is_list == is_list)
            if labels := ", ".join(each.operation.label for each in short):
                cause = (
                    "there may be further pages that the client cannot reach by itself"
                )
                document.warn(f"{cause}, so these {outcome}: {labels}")
        document.announce("comparing it with the document")
        lost = losses(document, catalog, writer.security, endpoints)
        total, told = len(chosen), (shares(endpoints), list(document.warnings))
        compiled = catalog, hashed, is_clean
        return Imported(
            files, *compiled, total, len(written) - total, left_out, lost, *told
        )

    def _check(self, chosen: list[Written]) -> None:
        """Leave out what cannot be sent, and warn of what the server sends."""
        hooks: list[str] = []
        for each in chosen:
            hooks += as_map(each.node.get("callbacks"))
            if not TOKEN.fullmatch(each.method):
                self._left_out[each.label] = "its method is none that HTTP allows"
            elif re.search(r"[{}]", VARIABLE.sub("", each.path)):
                reason = "its path has a brace that opens or closes nothing"
                self._left_out[each.label] = reason
        if names := ", ".join(dict.fromkeys(hooks)):
            self._document.warn(f"callbacks have no methods: {names}")

    def _infer(
        self, written: list[Written], kept: Names
    ) -> tuple[Shapes, list[Endpoint]]:
        document, schemas = self._document, Schemas(self._document)
        operations = list(map(Reader(document, schemas).read, written))
        schemas.finish()
        mark_base64_text(schemas, operations)
        shapes = Shapes(schemas, document.warn)
        names = [name for each in operations for name in (each.path, each.id)]
        vocabulary = Vocabulary([*names, *schemas.named])
        endpoints = Replies(shapes, vocabulary, self._earlier).decide(operations)
        entities = Entities(endpoints, vocabulary, self._plain)
        name_entities(entities.all, vocabulary)
        choose_keys(shapes, entities, endpoints)
        name_capabilities(entities, vocabulary, endpoints, self._earlier, kept)
        find_path_rows(shapes, entities, endpoints)
        return shapes, endpoints

    def _name(
        self,
        endpoints: list[Endpoint],
        names: Names,
        owner: OwnerNames,
        proposals: MethodNames,
    ) -> None:
        """The owner's names have the first choice, and then the plainest operations'."""
        chosen, theirs, ours = {}, {}, {}
        for label, wishes in proposals.wishes(endpoints).items():
            if name := owner.method(label, usual := next(wishes)):
                chosen[label], theirs[label] = name, chain([name, usual], wishes)
            else:
                ours[label] = chain([usual], wishes)
        given = names.methods(theirs | ours)
        for each in endpoints:
            each.dotted = given[each.operation.label]
        if other := [label for label in chosen if given[label] != chosen[label]]:
            self._document.warn(
                f"these do not have the names that their owner chose, since {sources.NAMES}"
                f" has others or the names are taken: {', '.join(other)}"
            )

    def _compile_text(
        self, files: dict[str, str], endpoints: list[Endpoint]
    ) -> Catalog | None:
        """Slower than compiling values, but its errors have places that tell whose they are.

        None if something had to be given up, so that the rest must be written again.
        """
        import tempfile  # Slow to import, and seldom needed.

        with tempfile.TemporaryDirectory() as folder:
            for name, text in files.items():
                Path(folder, name).write_bytes(text.encode())
            catalog, diagnostics = compiler.load(sources.find([Path(folder)])[0])
        errors = [each for each in diagnostics if each.severity == "error"]
        blamed = {_entry(files, each): each.message for each in reversed(errors)}
        plain, left_out = set(), {}
        for each in endpoints:
            if why := blamed.get(("entities", each.result.name if each.result else "")):
                self._document.warn(f"{each.operation.label} has no entity: {why}")
                plain.add(each.operation.label)
            elif why := blamed.get(("capabilities", each.name)):
                left_out[each.operation.label] = why
        if errors and not (plain or left_out) and self._has_webhooks:
            self._document.warn(f"the webhooks are left out: {errors[0].message}")
            self._has_webhooks = False
        elif errors and not (plain or left_out):
            where, why = _entry(files, errors[0])[1], errors[0].message
            advice = "; choose a part with --include" * ("limit" in errors[0].code)
            raise CatalogError(f"cannot write a catalog: {where}: {why}{advice}")
        self._plain |= plain
        self._left_out |= {} if plain else left_out
        return catalog


def _entry(files: dict[str, str], diagnostic: Diagnostic) -> tuple[str, str]:
    """The section of the domain in which a diagnostic lies, and the entry within it."""
    file = Path(diagnostic.file).name
    above = "\n".join(files[file].split("\n")[: diagnostic.line])
    section = [file, *re.findall(r"(?m)^([\w-]+):", above)][-1]
    names = re.findall(r"(?m)^  ([^\s:]+):", above.rpartition(f"\n{section}:")[2])
    return (
        ("capabilities", section) if file == FILES[1] else (section, [file, *names][-1])
    )
