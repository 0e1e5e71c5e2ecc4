"""What `diff` and `docs` say of webhooks, custom code and a rename in names.yaml."""

import json
import shutil

import pytest

from tests.openapi.documents import INT, TEXT, Imported, array, document, obj, op, ref
from tests.openapi.test_webhooks import hook
from tests.support.project import edit

UNWRAP = "client.webhooks.unwrap"
SCHEMAS = {
    "Pot": obj("id", id=INT, lid=ref("Lid")),
    "Lid": obj(size=INT),
    "Sold": obj(
        "type", "pence", type={"const": "sold"}, pence=INT, by=obj(at=obj(n=INT))
    ),
    "Cracked": obj("type", type={"const": "cracked"}),
}
CUSTOM = '''
from .. import Client
from ..models import Pot

def is_big(self: Pot) -> bool:
    """Whether it holds a tree."""
    return True

def count(self: Client, low: int, high: int = 9) -> int | None:
    return 1
'''


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    operations = {
        "GET /pots": op(array(ref("Pot"))),
        "POST /pots": op(ref("Pot"), body=obj(lid=ref("Lid"), soil=obj(ph=INT))),
    }
    hooks = {"pot.sold": hook(ref("Sold")), "pot.cracked": hook(ref("Cracked"))}
    source = document(operations, SCHEMAS, webhooks=hooks)
    api = Imported(tmp_path_factory.mktemp("extensions"), source)
    (api.folder / "custom").mkdir()
    (api.folder / "custom/more.py").write_text(CUSTOM)
    shutil.copytree(api.folder, api.project.root / "old")
    return api


@pytest.fixture
def api(original):
    shutil.rmtree(original.folder)
    shutil.copytree(original.project.root / "old", original.folder)
    return original


def changes(api, old="old", new="orchard"):
    run = api.project.run("diff", old, new, "--json")
    found = [f"{c['kind']} {c['symbol']}: {c['message']}" for c in json.loads(run.out)]
    assert run.status == any(each.startswith("breaking") for each in found)
    return found


def overlay(api, webhooks=None, **schemas):
    domain = {"x-webhooks": webhooks or {}, "x-schemas": schemas}
    (api.folder / "overlay.yaml").write_text(json.dumps({"domain": domain}))


def test_a_new_event_is_safe_and_a_lost_one_breaks(api):
    overlay(api, {"events": {"lost": obj("type", type={"const": "lost"})}})
    found = changes(api)
    assert f"safe {UNWRAP}: the event `lost` is new" in found
    assert all(each.startswith("safe") for each in found), found
    back = changes(api, "orchard", "old")
    assert f"breaking {UNWRAP}: the event `lost` was removed" in back


def test_an_event_is_judged_as_what_a_caller_reads(api):
    overlay(api, Sold={"required": ["type", "pence", "to"], "properties": {"to": TEXT}})
    assert changes(api) == ["safe models.Sold.to: is new"]
    overlay(api, Sold={"required": ["type"]})
    assert changes(api) == [
        "breaking models.Sold.pence: was `int`, and is now `int | None`"
    ]
    overlay(api, Sold={"properties": {"pence": {"maximum": 5}}})
    assert changes(api) == ["safe models.Sold: now has `max` 5 at `pence`"]


def test_another_signature_breaks(api):
    overlay(api, {"hmac": {"header": "Sig"}})
    assert changes(api) == [
        f"breaking {UNWRAP}: its signature was Standard Webhooks,"
        " and is now an HMAC in `Sig`"
    ]
    shutil.copytree(api.folder, api.project.root / "signed")
    overlay(api, {"hmac": {"header": "SIG", "algorithm": "sha512"}})
    assert changes(api, "signed") == [
        f"breaking {UNWRAP}: its signature's `algorithm` was `sha256`,"
        " and is now `sha512`"
    ]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("def is_big", "def _is_big", "breaking the custom property was removed"),
        ("Pot)", "Pot, by: int = 1)", "breaking was a property, and is now a method"),
        ("def count", "async def count", "breaking is now async"),
        (", high: int = 9", "", "breaking the argument `high` was removed"),
        (" = 9", "", "breaking the argument `high` is now required"),
        (" = 9", " = 8", "wire the argument `high` now defaults to `8`"),
        (" high", " *, high", "breaking the argument `high` must now be named"),
        ("= 9", "= 9, *, by: int", "breaking the argument `by` is new, and required"),
        ("= 9", "= 9, by: int = 1", "safe the argument `by` is new"),
        (
            "low: int",
            "low: int | str",
            "safe the argument `low` was `int`, and is now `int | str`",
        ),
        (
            "-> bool",
            "-> bool | None",
            "breaking its result was `bool`, and is now `bool | None`",
        ),
        ("int | None", "int", "safe its result was `int | None`, and is now `int`"),
        ("return 1", "return 2", "safe its code changed, and its signature did not"),
        ("int | None", "'Optional[int]'", None),
    ],
)
def test_custom_code_is_compared_by_its_signatures(api, old, new, expected):
    edit(api.folder / "custom/more.py", old, new)
    symbols = " client.count:", " models.Pot.is_big:"
    found = [c.replace(symbols[0], "").replace(symbols[1], "") for c in changes(api)]
    assert found == ([expected] if expected else [])


def test_a_built_package_has_its_webhooks_and_custom_code(api):
    api.project.build("orchard")
    assert changes(api, "generated/orchard") == []
    shutil.rmtree(api.folder / "custom")
    assert changes(api, "generated/orchard") == [
        "breaking client.count: the custom method was removed",
        "breaking models.Pot.is_big: the custom property was removed",
    ]
    (api.project.root / "ir.json").write_text(api.project.run("ir", "old").out)
    assert changes(api, "ir.json", "old") == changes(api, "old", "ir.json") == []


@pytest.mark.parametrize(
    ("old", "new", "renamed"),
    [
        ("pots.list", "pots.all", {"client.pots.list": "client.pots.all"}),
        (
            ": Sold",
            ": Sale",
            {f"models.Sold{end}": f"models.Sale{end}" for end in ("", "By", "ByAt")},
        ),
        (
            "pots.create",
            "pots.make",
            {
                "client.pots.create": "client.pots.make",
                "models.PotsCreateBodySoil": "models.PotsMakeBodySoil",
                "models.PotsCreateBodySoilDict": "models.PotsMakeBodySoilDict",
            },
        ),
        (
            "schema Pot: Pot",
            "schema Pot: Tub",
            {"models.Pot": "models.Tub", "models.PotId": "models.TubId"},
        ),
        (
            ": Lid",
            ": Cap",
            {"models.Lid": "models.Cap", "models.LidDict": "models.CapDict"},
        ),
    ],
)
def test_a_line_of_names_yaml_is_a_rename(api, old, new, renamed):
    edit(api.folder / "names.yaml", old, new)
    if "Tub" in new:
        (api.folder / "custom/more.py").write_text(CUSTOM.replace("Pot", "Tub"))
        assert api.project.run("import", "api.yaml", "--out", "orchard").status == 0
    # The entity follows its schema's name, and its methods' descriptions say that name.
    described = ["create", "list"] if "Tub" in new else []
    assert changes(api) == [
        *(f"breaking {was}: was renamed to `{now}`" for was, now in renamed.items()),
        *(f"safe client.pots.{each}: its description changed" for each in described),
    ]


def test_a_rename_hides_no_other_change(api):
    edit(api.folder / "names.yaml", ": Sold", ": Sale")
    overlay(api, Sold={"properties": {"pence": TEXT}})
    assert "breaking models.Sold.pence: was `int`, and is now `str`" in changes(api)


def test_the_reference_lists_events_and_custom_code(api):
    overlay(api, {"hmac": {"header": "Sig", "prefix": "v1=", "timestamp_prefix": "t="}})
    text = api.project.run("docs", "orchard").out
    for part in [
        "| `pot.sold` | `Sold` |\n| `pot.cracked` | `Cracked` |",
        "hex HMAC-SHA256 of `{timestamp}.{body}`. It is in the header `Sig`, after `v1=`",
        "### `client.count`",
        "### `models.Pot.is_big`\n\nWhether it holds a tree.",
        "@property\ndef is_big(self: Pot) -> bool:",
    ]:
        assert part in text
