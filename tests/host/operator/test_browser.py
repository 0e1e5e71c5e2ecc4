"""The pages in headless Chromium. Screenshots go to `PLASMKIT_SCREENSHOTS`, if it is set."""

import base64
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import httpx2
import pytest

from tests.support.hosting import until

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
]
VIEWS = {"wide": (1280, "light"), "narrow": (390, "dark")}
MEASURE = """
const root = document.documentElement;
return {
    styled: getComputedStyle(document.body).margin === "0px",
    fits: root.scrollWidth <= root.clientWidth,
    foreign: document.querySelectorAll("script, img").length,
};
"""


@pytest.fixture
def browser(tmp_path):
    """A function that sends a WebDriver command."""
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    flags = [*FLAGS, f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    wanted = {
        "goog:chromeOptions": {"binary": chromium, "args": flags},
        "goog:loggingPrefs": {"performance": "ALL", "browser": "ALL"},
    }
    log = tmp_path / "driver.log"
    with log.open("w") as file:
        process = subprocess.Popen([driver, "--port=0"], stdout=file, stderr=file)
    try:
        port = until(lambda: re.search(r"successfully on port (\d+)", log.read_text()))[
            1
        ]
        url = f"http://127.0.0.1:{port}"
        with httpx2.Client(base_url=url, timeout=120, trust_env=False) as client:

            def post(path, body):
                reply = client.post(path, json=body)
                assert reply.is_success, reply.text
                return reply.json()["value"]

            opened = post("/session", {"capabilities": {"alwaysMatch": wanted}})
            session = f"/session/{opened['sessionId']}"
            try:
                yield lambda command, **body: post(f"{session}/{command}", body)
            finally:
                client.delete(session)
    finally:
        process.terminate()
        process.wait()


def kinds_of(site):
    """One page of each kind, by a name for its screenshot."""
    run = site.get("/operator/runs").json()["runs"][-1]
    [trace] = site.get("/operator/traces").json()["traces"]
    session = f"/ui/sessions/{run['logical_session_ref']}"
    lists = "catalogs", "conversations", "sessions", "plans", "runs", "traces"
    return {
        "overview": "",
        **{name: f"/ui/{name}" for name in lists},
        "conversation": f"/ui/conversations/{trace['session_id']}",
        "session": session,
        "plan": f"{session}/pc1",
        "run": f"/ui/runs/{run['run_id']}",
        "trace": f"/ui/traces/{trace['trace_id']}",
    }


@pytest.mark.live
def test_every_kind_of_page(site, browser, tmp_path):
    check_pages(browser, site.host, kinds_of(site), tmp_path)


@pytest.mark.live
def test_approvals_failures_and_search(desk, browser, tmp_path):
    waiting, done = (desk.said[name]["sessionId"] for name in ("waiting", "done"))
    kinds = {
        "busy-overview": "",
        "waiting-conversation": f"/ui/conversations/{waiting}",
        "approved-conversation": f"/ui/conversations/{done}",
        "approved-trace": f"/ui/traces/{done}-t1",
        "busy-conversations": "/ui/conversations",
    }
    check_pages(browser, desk.host, kinds, tmp_path)

    def element(selector):
        [id] = browser("element", using="css selector", value=selector).values()
        return f"element/{id}"

    def listed():
        script = "return [...document.querySelectorAll('td a')].map(a => a.innerText)"
        return browser("execute/sync", script=script, args=[])

    browser(f"{element('input')}/value", text="maps")
    browser(f"{element('button')}/click")
    until(lambda: listed() == [desk.asked["waiting"]], 10)


def check_pages(browser, host, kinds, tmp_path):
    def devtools(command, **parameters):
        return browser("goog/cdp/execute", cmd=command, params=parameters)

    shots = Path(os.environ.get("PLASMKIT_SCREENSHOTS", tmp_path))
    shots.mkdir(parents=True, exist_ok=True)
    base = f"{host.base_url}/operator"
    browser(
        "url", url=base.replace("//", "//operator:a@")
    )  # As if typed at the prompt.
    for kind in "performance", "browser":
        browser("se/log", type=kind)
    for name, path in kinds.items():
        browser("url", url=base + path)
        for view, (width, scheme) in VIEWS.items():
            size = {"width": width, "height": 1200, "deviceScaleFactor": 1}
            devtools("Emulation.setDeviceMetricsOverride", **size, mobile=False)
            colours = {"name": "prefers-color-scheme", "value": scheme}
            devtools("Emulation.setEmulatedMedia", features=[colours])
            shot = devtools("Page.captureScreenshot")["data"]
            (shots / f"{name}-{view}.png").write_bytes(base64.b64decode(shot))
            measured = browser("execute/sync", script=MEASURE, args=[])
            assert measured == {"styled": True, "fits": True, "foreign": 0}, (
                name,
                view,
            )

    events = [
        json.loads(e["message"])["message"]
        for e in browser("se/log", type="performance")
    ]
    asked = {
        event["params"]["request"]["url"]
        for event in events
        if event["method"] == "Network.requestWillBeSent"
    }
    assert asked - {"data:,"} == {base + p for p in [*kinds.values(), "/ui/style.css"]}
    assert (
        browser("se/log", type="browser") == []
    )  # A breach of the policy would be here.
