import json
import os
import re

import pytest

from plasmkit.host.operator import rendering
from plasmkit.host.operator.plans import HEIGHT, GraphStep, layout
from plasmkit.host.operator.timeline import timeline


def read(site, name, tenant="a"):
    return site.get(f"/operator/{name}", tenant).raise_for_status().json()


def plan_page(site, ref):
    session = read(site, "sessions")["sessions"][0]["logicalSessionRef"]
    return site.page(f"/operator/ui/sessions/{session}/{ref}")


def test_catalogs_and_counts(site):
    assert read(site, "health") == {"status": "ok"}
    body = read(site, "catalogs")
    assert list(body) == ["generatedAt", "catalogs"]
    [catalog] = body["catalogs"]
    stub = catalog.pop("stub")
    assert stub["fresh"] and catalog.pop("capabilityCount") > 3
    assert catalog == {
        "entryId": "bookshop",
        "label": "bookshop",
        "rootDir": str(site.root / "agent/catalogs/bookshop"),
        "catalogCgsHash": stub["generatedCatalogCgsHash"],
        "authScheme": "none",
        "entityCount": 3,
    }
    assert read(site, "ops") == {
        "engineMode": "python",
        "agentRoot": str(site.root / "agent"),
        "catalogCount": 1,
        "sessionCount": 1,
        "planCommitCount": 4,
    }


def test_what_a_turn_left(site):
    [session] = read(site, "sessions")["sessions"]
    ref = session.pop("logicalSessionRef")
    assert len(session.pop("logicalSessionId")) == 36
    assert session.pop("updatedAt").endswith("Z")
    counts = {"waveCount": 1, "seedCount": 3, "planCommitCount": 4}
    assert session == {"intent": site.intent, **counts}
    plans = read(site, "plans")["plans"]
    assert all(plan.pop("at").endswith("Z") for plan in plans)
    assert plans[::-1] == [
        {"intent": site.intent, "logicalSessionRef": ref, "ref": f"pc{n}", "program": p}
        for n, p in enumerate(site.programs)
    ]
    runs = read(site, "runs")["runs"]
    outcomes = [(run["plan_commit_ref"], run["ok"]) for run in runs]
    assert outcomes == [("pc2", False), ("pc1", True), ("pc0", True)]
    assert [trace["outcome"] for trace in read(site, "traces")["traces"]] == ["ok"]
    archives = read(site, "archives")
    assert list(archives) == ["plans", "runs", "paths"]
    assert (len(archives["plans"]), archives["runs"]) == (4, runs)


def test_paging(site):
    assert [p["ref"] for p in read(site, "plans?limit=2&offset=1")["plans"]] == [
        "pc2",
        "pc1",
    ]
    first = site.page("/operator/ui/plans?limit=3")
    second = site.page(first.links[-1])
    assert (
        "pc0" in second.text and "pc0" not in first.text and "Older" not in second.text
    )
    for query in "limit=0", "limit=201", "limit=x", "offset=-1", "offset=" + "9" * 5000:
        assert site.get(f"/operator/runs?{query}").json()["error"].startswith("bad_")
        assert site.get(f"/operator/ui/runs?{query}").status_code == 400


def test_other_paths_and_methods(site):
    assert site.get("/elsewhere").json() == "mine"
    for path in "/operator/nothing", "/operator/ui/nothing", "/operator/runs/1":
        reply = site.get(path)
        assert (reply.status_code, reply.json()) == (
            404,
            {"error": "not_found", "path": path},
        )
    for path in "sessions/x", "sessions/x/pc0", "runs/%00", "traces/%FF":
        assert site.get(f"/operator/ui/{path}").status_code == 404
    assert plan_page(site, "pc9").reply.status_code == 404
    for method in "POST", "PUT", "DELETE":
        for path in "/operator", "/operator/sessions", "/operator/ui/runs":
            assert site.host.request(method, path).status_code == 405


def test_a_tenant_sees_only_its_own(site):
    for name in "sessions", "plans", "runs", "traces":
        assert read(site, name, "b") == {name: []}
        assert f"No {name} yet" in site.get(f"/operator/ui/{name}", "b").text
    assert read(site, "archives", "b")["plans"] == []
    assert read(site, "ops", "b")["planCommitCount"] == 0
    private = site.crawl().keys() - site.crawl(tenant="b").keys()
    assert len(private) >= 9
    assert {site.get(path, "b").status_code for path in private} == {404}


def test_a_password_opens_only_these_pages(site):
    def status(method, path, password):
        return site.host.request(method, path, auth=("any", password)).status_code

    refused = site.get("/operator", "unknown")
    assert refused.status_code == 401 and "Basic" in refused.headers["www-authenticate"]
    assert site.host.get("/operator/plans", auth=("a", "b")).json() == {"plans": []}
    assert (
        status("GET", "/operator", "a") == status("GET", "/shop/operator", "a") == 200
    )
    assert (
        status("GET", "/operator", "wrong") == status("POST", "/operator", "a") == 401
    )
    assert (
        status("GET", "/plasm/v1/info", "a") == status("GET", "/operators", "a") == 401
    )
    garbled = site.host.get("/operator", headers={"Authorization": b"Basic \xe9="})
    assert garbled.status_code == 401


@pytest.mark.parametrize("start", ["/operator", "/shop/operator"])
def test_every_link_works_and_text_stays_text(site, start):
    pages = site.crawl(start)
    assert len(pages) >= 15
    for path, page in pages.items():
        assert "default-src 'none'" in page.reply.headers["content-security-policy"]
        assert site.markup[:20] in page.text or "Nothing matches" in page.text, path
        for tag, attributes in page.tags:
            assert tag not in ("script", "img"), path
            assert not attributes.keys() & {"src", "style", "onerror"}, path
    assert any(r"nul\u0000 half\ud800 flip\u202e" in p.text for p in pages.values())


def test_plans_show_their_state_and_writes(site):
    headings = [
        re.search(
            r"Plan pc\d (\w+)( writes)?\n",
            plan_page(site, f"pc{n}").text.split("Tenant")[1],
        )
        for n in range(4)
    ]
    assert [(h[1], bool(h[2])) for h in headings] == [
        ("ran", False),
        ("done", True),
        ("ran", False),
        ("ready", True),
    ]
    page = plan_page(site, "pc1")
    steps = [given["class"] for tag, given in page.tags if tag == "g"]
    assert steps.count("step write") == 1 and steps.count("step read") >= 2
    [run] = [link for link in page.links if "/runs/" in link]
    assert "placed" in site.page(run).text


def test_damaged_records_break_nothing(site):
    odd = [
        None,
        7,
        float("nan"),
        "<i>",
        [1, {"rows": [2, {"a": {}}], "at": 1e99}],
        {"a": 1},
    ]
    for kind in "run", "trace":
        [real, *_] = read(site, f"{kind}s")[f"{kind}s"]
        texts = ["{", "[]", '{"version": 2}', '{"version": 1}']
        texts += [
            json.dumps(
                dict.fromkeys(real, value) | {"version": 1, f"{kind}_id": f"r{n}"}
            )
            for n, value in enumerate(odd, len(texts))
        ]
        folder = site.root / f"agent/.plasm/archives/{kind}s/c"
        folder.mkdir()
        for n, text in enumerate(texts):
            (path := folder / f"r{n}.{kind}.json").write_text(text)
            os.utime(path, (1000 - n, 1000 - n))
        paged = [read(site, f"{kind}s?limit=2&offset={n}", "c") for n in (0, 2, 4, 6)]
        ids = [
            record.get(f"{kind}_id") for page in paged for record in page[f"{kind}s"]
        ]
        assert ids == [None, *(f"r{n}" for n in range(4, 10))]
        listed = site.get(f"/operator/{kind}s", "c").text
        assert '"NaN"' in listed and "NaN" not in listed.replace('"NaN"', "")
        pages = [site.get(f"/operator/ui/{kind}s/r{n}", "c") for n in range(10)]
        assert [page.status_code for page in pages] == [404] * 3 + [200] * 7
        assert site.get(f"/operator/ui/{kind}s", "c").status_code == 200


def test_a_graph_flows_right_and_keeps_text(site):
    def step(source, *needs):
        text = site.markup
        return GraphStep(text, text, "read", text, 1, True, source, set(needs))

    steps = [step(None), step(0), step(0), step(1, 2), step(None), step(4, 0, 3)]
    drawn = layout(steps)
    columns = sorted({box.x for box in drawn.boxes})
    assert [columns.index(box.x) for box in drawn.boxes] == [0, 1, 1, 2, 0, 3]
    assert abs(drawn.boxes[1].y - drawn.boxes[2].y) > HEIGHT
    assert [edge.rows for edge in drawn.edges].count(False) == 3
    svg = (
        rendering._templates()
        .get_template("graph.html")
        .render(graph=drawn, size=(9, 9))
    )
    assert "<script" not in svg and svg.count("</title>") == len(steps)
    assert layout([step(None)] * 300).hidden == 100


def test_a_timeline_tells_the_turn_in_order(site):
    [trace] = read(site, "traces")["traces"]
    events = timeline(trace["events"])
    calls = ["plasm_context", *["plasm", "plasm_run"] * 3, "plasm"]
    assert [each.title for each in events] == ["User", "Model", *calls, "Answer"]
    assert [each.start for each in events] == sorted(each.start for each in events)
    [failed] = [each for each in events if each.tone == "bad"]
    assert [name for name, _ in failed.links[:2]] == ["session", "plan pc2"]
    assert [parts[0] for _, parts in failed.links[2:]] == ["runs"]


def test_a_stale_client_is_shown(site):
    index = site.root / "agent/generated/bookshop/_ir/_index.json"
    built = index.read_bytes()
    try:
        index.write_text('{"catalog": {"hash": "older"}}')
        assert "bookshop stale" in site.page("/operator/ui/catalogs").text
    finally:
        index.write_bytes(built)
