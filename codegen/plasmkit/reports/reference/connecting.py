"""How to construct a catalog's client, and give it credentials."""

from __future__ import annotations

from ...emit.names import package_name
from ...emit.text import literal
from ...ir.catalog import Auth, Catalog
from .markdown import code, fence


def connecting(catalog: Catalog) -> list[str]:
    """Blocks of Markdown."""
    options, credentials = _credentials(catalog["auth"])
    setup = [
        *(["import os", ""] if options else []),
        f"from generated.{package_name(catalog['id'])} import Client, models",
        "",
        "client = Client(" + "".join(f"\n    {each}," for each in options),
    ]
    return [
        "`plasmkit build` writes the package. Each example below goes on from here:",
        fence("python", "\n".join(setup) + ("\n)" if options else ")")),
        f"Requests go to `base_url=`, or else to {code(catalog['base_url_env'])} in the"
        f" environment, or else to {code(catalog['base_url'])}.",
        credentials,
        "Use the client in a `with` block, or `close()` it. `AsyncClient` has the same"
        " methods, awaited; its lists are walked with `async for`. An argument that is"
        " left as `OMIT` is not sent, and `None` is sent as null. `Rows` fetches pages as"
        " they are needed. Every error is a `plasmkit.PlasmError`.",
    ]


def _credentials(auth: Auth | None) -> tuple[list[str], str]:
    """The constructor's arguments, and what there is to say about them."""
    if auth is None:
        return [], "The catalog asks for no credentials."
    if auth["scheme"] == "client_credentials":
        own = {
            "client_id": auth["client_id_env"],
            "client_secret": auth["client_secret_env"],
        }
        defaults = "".join(
            f" Without `{option}=`, the client reads {code(variable)}."
            for option, variable in own.items()
            if variable
        )
        return [_from(option, own[option] or option.upper()) for option in own], (
            "The client trades `client_id` and `client_secret` for an OAuth token at"
            f" {code(auth['token_url'])}.{defaults}"
        )
    place = "header" if auth["scheme"] == "header" else "query parameter"
    what = "`user:password`" if auth.get("basic") else "the secret"
    variables = ", or else ".join(map(code, auth["env"]))
    said = (
        f"`token=` takes {what}, or a function that gives it. It is sent in the {place}"
        f" {code(auth['name'])}. Without it, the client reads {variables}."
    )
    if auth["optional"]:
        return [], f"{said} The API can also be used with none."
    return [_from("token", auth["env"][0])], said


def _from(option: str, variable: str) -> str:
    return f"{option}=os.environ[{literal(variable)}]"
