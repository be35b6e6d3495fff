import sys

import pytest


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("these tests need /proc and setsid")
    monkeypatch.chdir(tmp_path)
