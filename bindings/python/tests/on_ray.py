"""The Ray example, on a cluster of its own. `make test-ray` runs this."""

import fcntl
import os
import signal
import socket
import struct
import tempfile
from pathlib import Path

# Ray reads these when it is imported. The second keeps it on loopback, on Linux too.
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")

import judge
import pytest
import ray
import ray_fan_out
from hosts import DETACH, READY, ROOT, TREE, detached_pid, tree_is_gone, until

# Ray leaves files and processes of its own unclosed.
pytestmark = pytest.mark.filterwarnings("ignore")


def bring_loopback_up():
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "run this with `make test-ray`, which gives it a network of its own"
    set_flags, up = 0x8914, 1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))


@pytest.fixture(scope="module", autouse=True)
def cluster():
    bring_loopback_up()
    # A shell's `&` leaves SIGINT ignored. Workers would inherit that, and Ray's cancel do nothing.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The path is short, because Ray puts sockets in it.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        os.environ["PYTHONPATH"] = f"{ROOT}/bindings/python:{ROOT}/examples/python"
        # Without this file, Ray asks the clouds' metadata servers where it is, usage stats or not.
        os.environ["HOME"] = folder
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        ray.init(
            address="local",
            num_cpus=2,
            num_gpus=0,
            include_dashboard=False,
            object_store_memory=100 * 1024 * 1024,
            _node_ip_address="127.0.0.1",
            _temp_dir=folder,
        )
        yield
        ray.shutdown()


def test_results_come_back(capsys):
    ray_fan_out.main([f"echo $(({n} * {n}))" for n in range(40)])
    expected = [f"echo $(({n} * {n})): exited, {n * n}" for n in range(40)]
    assert [line for line in capsys.readouterr().out.splitlines() if "echo" in line] == expected


@pytest.mark.parametrize("force", [False, True])
def test_cancel_leaves_no_process(tmp_path, force):
    task = ray_fan_out.run_remotely.remote(f"cd {tmp_path}; {TREE}")
    detached_pid()
    assert not tree_is_gone()
    ray.cancel(task, force=force)
    until(tree_is_gone)


def test_kill_leaves_no_process(tmp_path):
    workspace = ray_fan_out.RemoteWorkspace.remote(str(tmp_path))
    assert ray.get(workspace.run.remote(f"{DETACH} {READY}")).cleanup == "kept"
    assert not tree_is_gone()
    ray.kill(workspace)
    until(tree_is_gone)


def test_judge_tells_each_verdict():
    submissions = judge.make_submissions(200)
    verdicts = judge.judge_on_ray([source for _, source in submissions])
    assert verdicts == [deserved for deserved, _ in submissions]
