import pytest

from tests.reports.verify import orchard


@pytest.fixture(autouse=True)
def _token(monkeypatch):
    monkeypatch.setenv("ORCHARD_TOKEN", orchard.TOKEN)


@pytest.fixture
def folder(tmp_path):
    return orchard.write(tmp_path / "catalogs" / "orchard")
