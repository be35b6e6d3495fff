"""Python's own types, on the way in and out."""

import asyncio
import inspect
import io
import os
import pickle
import re
import signal
import subprocess
from datetime import timedelta
from functools import partial
from pathlib import Path
from unittest import mock

import pytest
from hosts import TRANSPORT, in_new_host, is_gone

import pinfold


def test_transport_is_the_one_asked_for():
    assert pinfold.capabilities().transport == TRANSPORT


def test_every_public_name_exists():
    for module in (pinfold, pinfold.aio):
        assert all(getattr(module, name) for name in module.__all__)


@pytest.mark.parametrize("size", [3, 200_000])
@pytest.mark.parametrize("encoding", ["utf-8", "bytes"])
def test_result_is_pickled_whole(size, encoding):
    result = pinfold.run(
        f"yes | head -c {size}; echo x >&3; sleep 50 & "
        'until read name </proc/$!/comm && [ "$name" = sleep ]; do :; done',
        encoding=encoding,
        extra_pipes={3: "output"},
        spill="log",
    )
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result
    assert (len(copy.stdout), copy.leftovers[0].name) == (size, "sleep")
    assert copy.leftovers[0].command == "sleep 50"
    assert (copy.usage, copy.render()) == (result.usage, result.render())


def test_record_reads_as_a_mapping():
    usage = pinfold.run("true").usage
    assert "cpu" in usage
    assert dict(usage)["peak_memory_bytes"] == usage.peak_memory_bytes


def test_wait_for_takes_any_bytes():
    with pinfold.start(r"printf 'a\377b'; sleep 50", encoding="bytes") as job:
        assert job.wait_for(b"\xff").cursor == 2


def test_render_shows_the_output_as_edited():
    result = pinfold.run("echo a secret; echo the secret >&3", extra_pipes={3: "output"})
    result.stdout, result.extra_outputs[3].data = "redacted, at length\n", "x\n"
    assert result.render().startswith("redacted, at length\n")
    assert "secret" not in result.render()


def test_errors_are_pickled_whole():
    with pytest.raises(pinfold.CommandError, match="exit code 3") as failed:
        pinfold.run("echo partial; exit 3", check=True)
    copy = pickle.loads(pickle.dumps(failed.value))
    assert (str(copy), copy.result.stdout) == (str(failed.value), "partial\n")

    with pytest.raises(FileNotFoundError) as missing:
        pinfold.run(["no-such-program"])
    assert pickle.loads(pickle.dumps(missing.value)).filename == "no-such-program"


def test_environment_is_that_at_the_call(monkeypatch):
    with pinfold.Runner() as runner:
        for value in ("one", "two"):
            monkeypatch.setenv("PROBE", value)
            assert runner.run("echo $PROBE").stdout == f"{value}\n"
        monkeypatch.delenv("PROBE")
        assert runner.run("echo ${PROBE-unset}").stdout == "unset\n"
        with mock.patch("os.environ", {"PROBE": "stand-in"}):
            assert runner.run("echo $PROBE").stdout == "stand-in\n"


@pytest.mark.parametrize("odd", [b"a\xff", "a\udcff"])
def test_text_that_is_not_utf8_arrives_as_its_bytes(odd, monkeypatch):
    os.mkdir(odd)
    monkeypatch.setenv("INHERITED", os.fsdecode(odd))
    script = 'printf %s "$0" "$GIVEN" "$INHERITED" "$(basename "$(pwd -P)")"; cat'
    result = pinfold.run(
        ["sh", "-c", script, odd], cwd=odd, env={b"GIVEN": odd}, input=odd, encoding="bytes"
    )
    assert result.stdout == b"a\xff" * 5


def test_missing_directory_is_named_as_python_names_it():
    with pytest.raises(FileNotFoundError) as missing:
        pinfold.run("true", cwd=Path("/no-such-é"))
    assert missing.value.filename == "/no-such-é"


def test_paths_that_are_not_utf8_come_back_as_they_went():
    with pytest.raises(FileNotFoundError) as missing:
        pinfold.run("true", cwd="/no-such-\udce9")
    assert missing.value.filename == "/no-such-\udce9"
    result = pinfold.run("echo hi", spill="log-\udce9")
    assert Path(result.spill.path).read_text() == "hi\n"
    assert result.render().startswith("hi")


def test_text_going_in_takes_the_jobs_encoding():
    assert pinfold.run("od -An -tx1", input="é", encoding="latin-1").stdout.split() == ["e9"]
    with pinfold.start(["cat"], stdin="pipe", encoding="latin-1") as job:
        job.write("é")
        job.write("é".encode())
        job.close_stdin()
        assert job.wait().stdout == "éÃ©"


def test_render_is_bounded_unless_that_is_lifted():
    result = pinfold.run(["seq", "50000"])
    assert 25_000 < len(result.render()) <= 30_000
    assert len(result.render(max_bytes=1000)) <= 1000
    assert result.render(max_bytes=None).startswith(result.stdout)


def test_native_types_are_taken():
    result = pinfold.run((Path("/bin/cat"),), input=bytearray(b"hi"), timeout=timedelta(minutes=1))
    assert result.stdout == "hi"
    with pinfold.start("echo Port 80.; exec sleep 50") as job:
        assert job.wait_for(re.compile(r"port (\d+)\.", re.IGNORECASE)).group(1) == "80"
        assert job.stop(signal.SIGKILL).signal == "SIGKILL"


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"timeout": "5"}, TypeError),
        ({"timeout": True}, TypeError),
        ({"timeout_ms": 5}, TypeError),
        ({"input": 5}, TypeError),
        ({"env": {1: "a"}}, TypeError),
        ({"on_stdout": "print"}, TypeError),
        ({"live": True}, TypeError),
        ({"cwd": "\ud800"}, ValueError),
    ],
)
def test_bad_option_is_named_and_starts_nothing(options, error):
    with pytest.raises(error, match=next(iter(options))):
        pinfold.run("touch started", **options)
    assert not Path("started").exists()


@pytest.mark.parametrize("fault", ["too large", "repeated key"])
@in_new_host
def test_unreadable_request_fails_alone(fault):
    env = {"A": "x" * (17 << 20)} if fault == "too large" else {"A": "1", b"A": "2"}
    with pinfold.start(["sleep", "50"]) as bystander:
        with pytest.raises(ValueError):
            pinfold.run("true", env=env)
        with pytest.raises(ValueError):
            asyncio.run(pinfold.aio.run("true", env=env))
        assert not is_gone(bystander.pid)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"shell": True}, "a string runs in a shell"),
        ({"stdout": subprocess.PIPE}, 'stdout="pipe"'),
        ({"stderr": subprocess.STDOUT}, "merge=True"),
        ({"stdin": subprocess.DEVNULL}, 'stdin="null"'),
        ({"preexec_fn": os.setsid}, "max_memory_bytes"),
        ({"stdin": io.BytesIO()}, "input="),
        ({"timeout_ms": 5}, "timeout, in seconds"),
    ],
)
def test_subprocess_habit_gets_advice(options, advice):
    for call in (pinfold.Runner, partial(pinfold.run, "touch started")):
        with pytest.raises(TypeError, match=advice):
            call(**options)
    assert not Path("started").exists()


def test_every_keyword_of_subprocess_is_an_option_or_gets_advice():
    keywords = {*inspect.signature(subprocess.Popen).parameters, "capture_output"}
    for keyword in keywords - set(pinfold.Options.__annotations__):
        with pytest.raises(TypeError, match=f"{keyword} is not an option of pinfold: ."):
            pinfold.run("true", **{keyword: True})
