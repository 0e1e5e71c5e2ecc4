"""The name of a package that is imported at the top level, where others have names too."""

import sys

from ..names import package_name

# The standard library of every Python that a project runs on, whichever one builds it.
_STANDARD = sys.stdlib_module_names | {
    *("aifc", "annotationlib", "asynchat", "asyncore", "audioop", "cgi", "cgitb"),
    *("chunk", "compression", "crypt", "distutils", "imghdr", "imp", "lib2to3"),
    *("mailcap", "msilib", "nis", "nntplib", "ossaudiodev", "pipes", "profiling"),
    *("smtpd", "sndhdr", "spwd", "sunau", "telnetlib", "test", "uu", "xdrlib"),
}
# The modules and distributions that a project may pull in, import or be installed by.
_NEIGHBOURS = {
    *("annotated_types", "anyio", "attr", "attrs", "certifi", "cytoolz", "eth_abi"),
    *("eth_hash", "eth_typing", "eth_utils", "h11", "hatchling", "httpcore2", "httpx2"),
    *("idna", "jinja2", "jsonschema", "jsonschema_specifications", "markupsafe"),
    *("minijinja", "opentelemetry", "parsimonious", "pip", "plasmkit", "pycryptodome"),
    *("pydantic", "pydantic_core", "referencing", "regex", "rpds", "rpds_py"),
    *("setuptools", "sniffio", "tlz", "toolz", "truststore", "typing_extensions"),
    "typing_inspection",
}


def project_name(catalog_id: str) -> str:
    name = package_name(catalog_id)
    return f"{name}_client" if name in _STANDARD or name in _NEIGHBOURS else name
