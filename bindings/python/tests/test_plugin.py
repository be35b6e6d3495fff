"""Plugins, through the bash plugin."""

import asyncio
import json
import os
from pathlib import Path

import pytest
from hosts import DETACH, READY, ROOT, TREE, in_new_host, on_a_loop, tree_is_gone, tree_is_up

import pinfold

BASH = ROOT / "build/plugins/bash.wasm"
SHELL = {"exec": {"shell": True, "cwd": [Path(".")], "env": ["PATH", "PROBE"]}}


def test_tools_calls_and_close(monkeypatch):
    Path("policy.json").write_text(json.dumps(SHELL, default=str))
    with pinfold.load_plugin(BASH, "policy.json") as plugin:
        (tool,) = plugin.tools
        assert "command" in tool.input_schema["properties"]
        monkeypatch.setenv("PROBE", "é")
        assert plugin.call(tool.name, {"command": "echo $PROBE"})["stdout"] == "é\n"
        with pytest.raises(ValueError, match="command"):
            plugin.call("bash")
        with pytest.raises(TypeError, match="arguments"):
            plugin.call("bash", "ls")
    plugin.close()
    with pytest.raises(pinfold.ClosedError):
        plugin.call("bash", {"command": "true"})


def test_nothing_is_granted_by_default_and_the_audit_says_so():
    events = []
    with pinfold.load_plugin(BASH, on_audit=events.append) as plugin:
        with pytest.raises(pinfold.DeniedError):
            plugin.call("bash", {"command": "touch started"})
        assert [(event.tool, event.allowed) for event in events] == [("bash", False)]
    assert not Path("started").exists()


def test_failed_load_names_its_cause():
    with pytest.raises(FileNotFoundError, match=r"missing\.wasm"):
        pinfold.load_plugin("missing.wasm")
    with pytest.raises(ValueError, match="exce"):
        pinfold.load_plugin(BASH, {"exce": {}})
    with pytest.raises(pinfold.PluginError):
        pinfold.load_plugin(__file__)


@in_new_host
def test_ctrl_c_ends_the_calls_jobs():
    with pinfold.load_plugin(BASH, SHELL) as plugin:
        with pytest.raises(KeyboardInterrupt):
            plugin.call("bash", {"command": f"{DETACH} {READY}; kill -INT {os.getpid()}; wait"})
        assert tree_is_gone()
        assert plugin.call("bash", {"command": "true"})["ok"]


@on_a_loop
async def test_cancel_ends_the_calls_jobs_and_is_audited():
    async def audit(event):
        await asyncio.sleep(0)
        allowed.append(event.allowed)

    allowed = []
    async with pinfold.aio.load_plugin(BASH, SHELL, on_audit=audit) as plugin:
        task = asyncio.create_task(plugin.call("bash", {"command": TREE}))
        await tree_is_up()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert tree_is_gone()
        assert allowed == [True]
        assert (await plugin.call("bash", {"command": "true"}))["ok"]


@on_a_loop
async def test_close_ends_open_calls():
    plugin = await pinfold.aio.load_plugin(BASH, SHELL, on_audit=repr)
    task = asyncio.create_task(plugin.call("bash", {"command": TREE}))
    await tree_is_up()
    await plugin.close()
    assert tree_is_gone()
    with pytest.raises(pinfold.ClosedError):
        await task


def test_plugin_that_ships_is_loaded_by_name_and_called_in_a_directory():
    os.mkdir("inner")
    with pinfold.load_plugin("bash", SHELL) as plugin:
        answer = plugin.call("bash", {"command": "pwd"}, cwd=Path("inner"))
    assert answer["stdout"] == f"{Path('inner').resolve()}\n"
