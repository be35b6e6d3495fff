"""The sandbox and the limits, as Python spells them."""

import multiprocessing
import os
from datetime import timedelta
from pathlib import Path

import judge
import pytest
from hosts import in_new_host

import pinfold


@pytest.fixture(autouse=True)
def mechanism():
    found = pinfold.capabilities()
    if found.sandbox == "none" and os.environ.get("CI") != "true":
        pytest.skip(f"there is no sandbox here: {found.sandbox_reason}")


def test_sandbox_takes_any_path():
    for folder in ("open-\udce9", "shut"):
        os.mkdir(folder)
    result = pinfold.run("touch shut/a", sandbox={"write": [Path("open-\udce9")]})
    assert (result.ok, result.sandbox) == (False, pinfold.capabilities().sandbox)
    assert os.listdir("shut") == []
    assert pinfold.run("cd open*; touch b", sandbox={"write": (b"open-\xe9",)}).ok
    assert pinfold.run("true").sandbox is None


@in_new_host
def test_runners_sandbox_stays_where_it_was_made_in_a_fork_too():
    def touch_both():
        runner.run(["touch", top / "made" / "a", top / "moved" / "a"], cwd=top / "made")

    top = Path.cwd()
    for folder in ("made", "moved"):
        os.mkdir(folder)
    os.chdir("made")
    with pinfold.Runner(sandbox=True) as runner:
        os.chdir(top / "moved")
        child = multiprocessing.get_context("fork").Process(target=touch_both)
        child.start()
        child.join()
    assert (os.listdir(top / "made"), os.listdir(top / "moved")) == (["a"], [])


def test_cpu_time_is_in_seconds():
    result = pinfold.run("while :; do :; done", max_cpu_time=timedelta(seconds=0.1), timeout=20)
    assert result.outcome == "cpu_limit"
    assert 0.08 < result.usage.cpu < 1


def test_judge_tells_each_verdict():
    submissions = judge.make_submissions(200)
    verdicts = judge.judge_here([source for _, source in submissions])
    assert verdicts == [deserved for deserved, _ in submissions]
    assert len(set(verdicts)) == 9
