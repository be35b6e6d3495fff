"""The host's own files, sockets and descriptors as a command's streams."""

import gzip
import os
import socket
from pathlib import Path

import pytest
from hosts import TRANSPORT, on_a_loop

import pinfold

needs_library = pytest.mark.skipif(TRANSPORT == "stdio", reason="a server can't get descriptors")


@needs_library
def test_buffered_file_keeps_its_order():
    with open("log", "w") as log, pinfold.Runner(stdout=log) as runner:
        for word in ("one", "two"):
            log.write("host\n")
            assert runner.run(["echo", word]).stdout == ""
    assert Path("log").read_text() == "host\none\nhost\ntwo\n"


@needs_library
@on_a_loop
async def test_file_socket_and_descriptor():
    Path("words").write_text("in a file")
    ours, theirs = socket.socketpair()
    reading, writing = os.pipe()
    with open("words") as words, ours, theirs, open(reading) as pipe:
        streams = {"stdin": words, "stdout": theirs, "extra_pipes": {3: writing, 4: "output"}}
        result = await pinfold.aio.run("cat; echo three >&3; echo four >&4", **streams)
        os.close(writing)
        assert (ours.recv(100), pipe.read()) == (b"in a file", "three\n")
    assert result.extra_outputs[4].data == "four\n"


@needs_library
def test_pipe_joins_two_jobs():
    reading, writing = os.pipe()
    with pinfold.start(["seq", "1000"], stdout=writing):
        os.close(writing)
        assert pinfold.run(["wc", "-l"], stdin=reading).stdout == "1000\n"
    os.close(reading)


def test_compressing_file_is_refused():
    with gzip.open("log.gz", "wt") as log, pytest.raises(TypeError, match="other bytes"):
        pinfold.run("echo a", stdout=log)


def test_closed_file_is_named():
    with open("log", "w") as log:
        pass
    with pytest.raises(ValueError, match="stdout is closed"):
        pinfold.run("true", stdout=log)


@pytest.mark.skipif(TRANSPORT != "stdio", reason="the library takes descriptors")
def test_server_refuses_a_file():
    with open("log", "w") as log, pytest.raises(pinfold.UnsupportedError):
        pinfold.run("touch started", stdout=log)
    assert not Path("started").exists()
