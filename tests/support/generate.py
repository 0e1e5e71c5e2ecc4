"""From a catalog to an imported package, in a temporary folder."""

import functools
import importlib
import itertools
import sys
from pathlib import Path
from types import ModuleType

import yaml

from plasmkit.catalog import compiler, sources
from plasmkit.emit.identifiers import package_name
from plasmkit.emit.names import Names
from plasmkit.emit.package import emit_package
from plasmkit.emit.resource_names import ResourceTree

_serial = itertools.count(1)


def method_finder(catalog, client):
    """A function that gives a client's method for a capability, or an entity's relation."""
    tree = ResourceTree(catalog, Names(catalog))

    def find(name, relation=None):
        path = tree.relations[name, relation] if relation else tree.capabilities[name]
        return functools.reduce(getattr, path, client)

    return find


def generate(tmp_path, domain, mappings, name="demo"):
    """The package of a catalog that is given as the text of its two files."""
    return generate_from(tmp_path, write_catalog(tmp_path, domain, mappings, name))


def generate_from(tmp_path, catalog_folder, *, use_black=True):
    """The package of the catalog in a folder. Each call gives fresh modules."""
    parent = Path(tmp_path, f"generated_{next(_serial)}")
    catalog = compile_catalog(catalog_folder)
    return import_package(write_package(parent, catalog, use_black=use_black))


def as_yaml(document):
    """In the order given, by libyaml: PyYAML's own writer is slower than a compile."""
    return yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False)


def write_catalog(tmp_path, domain, mappings, name="demo"):
    folder = Path(tmp_path, "catalogs", name)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "domain.yaml").write_text(domain, encoding="utf-8")
    (folder / "mappings.yaml").write_text(mappings, encoding="utf-8")
    return folder


def compile_catalog(folder):
    """The IR of a catalog that must have no errors."""
    compiled = compiler.load(sources.find([Path(folder)])[0])
    errors = [d for d in compiled.diagnostics if d.severity == "error"]
    assert compiled.catalog is not None, errors
    return compiled.catalog


def write_package(parent, catalog, *, use_black=True):
    """Writes the package of an IR into `parent`, and returns its folder."""
    folder = Path(parent, package_name(catalog["id"]))
    for path, file in emit_package(catalog, use_black=use_black).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(file.text.encode())
    return folder


def import_package(folder):
    """Imports a package under a new parent, so that no two tests share a module."""
    parent = ModuleType(f"generated_{next(_serial)}")
    parent.__path__ = [str(folder.parent)]
    sys.modules[parent.__name__] = parent
    # As `importlib.invalidate_caches`, less the folders of all the earlier tests.
    for path in [p for p in sys.path_importer_cache if p.startswith(*parent.__path__)]:
        del sys.path_importer_cache[path]
    return importlib.import_module(f"{parent.__name__}.{folder.name}")
