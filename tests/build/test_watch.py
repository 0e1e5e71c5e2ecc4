import json
import shutil
import signal
import threading

from tests.support.project import edit


def test_watch_survives_broken_edits_and_notices_new_catalogs(project):
    domain = project.catalog()
    watch = project.spawn("build", "--watch", "--json", text=True)
    watchdog = threading.Timer(120, watch.kill)
    watchdog.start()

    def wait_for(expected):
        for line in watch.stdout:
            if {e["package"]: e["status"] for e in json.loads(line)} == expected:
                return
        raise AssertionError(f"never saw {expected}: {watch.stderr.read()}")

    try:
        wait_for({"generated/hives": "built"})
        edit(domain, "entities:", "entities: [")
        wait_for({"generated/hives": "failed"})
        shutil.rmtree(project.root / "catalogs")
        wait_for({None: "failed"})
        project.catalog(entities=["Bee"])
        wait_for({"generated/hives": "built"})
        project.catalog("wasps")
        wait_for({"generated/hives": "unchanged", "generated/wasps": "built"})
        watch.send_signal(signal.SIGINT)
        _, err = watch.communicate()
    finally:
        watchdog.cancel()
        watch.kill()
    assert watch.returncode == 130
    assert "Traceback" not in err
    project.build("--check")
