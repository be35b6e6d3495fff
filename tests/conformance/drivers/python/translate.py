"""The harness's requests as calls of the Python API, and what those give as replies."""

import asyncio
import base64
import errno
import json
import os
import re
import socket
import struct
import sys

import pinfold

ERROR_KINDS = [
    ((KeyboardInterrupt, asyncio.CancelledError), "canceled"),
    (pinfold.CommandError, "check"),
    (pinfold.ClosedError, "closed"),
    (pinfold.KeeperError, "keeper"),
    (pinfold.UnsupportedError, "unsupported"),
    (pinfold.OutputEndedError, "ended"),
    (pinfold.OutputDroppedError, "overflow"),
    (TimeoutError, "timeout"),
    (TypeError, "type"),
    (ValueError, "invalid"),
]
PLAIN_FIELDS = [
    *("outcome", "ok", "pid", "exit_code", "signal", "signal_number", "truncated"),
    *("stdout_bytes", "stdout_lines", "stdout_truncated", "containment", "mechanism"),
    *("stderr_bytes", "stderr_lines", "stderr_truncated", "cleanup", "sandbox"),
]
NOT_ARGUMENTS = ("id", "op", "job", "runner", "unread", "result")
LENGTHS = struct.Struct("<II")


def connect():
    harness = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
    harness.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return harness


def parse(text):
    def native(fields):
        if list(fields) == ["fd"]:
            return fields["fd"]
        return base64.b64decode(fields["base64"]) if list(fields) == ["base64"] else fields

    return json.loads(text, object_hook=native)


def keywords(fields, body=b""):
    options = {}
    for name, value in fields.items():
        if name.endswith("_ms"):
            if type(value) in (int, float) or value in ("Infinity", "-Infinity", "NaN"):
                value = float(value) / 1000
            name = name.removesuffix("_ms")
        elif name == "input":
            value = to_text(body) if value == "text" else body
        elif name == "extra_pipes":
            value = {int(fd): use for fd, use in value.items()}
        options[name] = value
    return options


def to_text(data):
    return data.decode(errors="surrogateescape")


def to_bytes(data):
    return data.encode() if isinstance(data, str) else data


class Calls:
    """Makes calls on `pinfold` or `pinfold.aio`, whose names are the same."""

    def __init__(self, api, iterate, advance):
        self.api, self.iterate, self.advance = api, iterate, advance
        self.handles, self.iterators, self.last_result = {}, {}, None

    def make(self, request, body):
        fields = {k: v for k, v in request.items() if k not in NOT_ARGUMENTS}
        runner = self.handles.get(request.get("runner"), self.api)
        job = self.handles.get(request.get("job"))
        match request["op"]:
            case "run" | "start" as op:
                options = keywords(request["spec"], body)
                command = options.pop("command" if "command" in options else "argv")
                return getattr(runner, op)(command, **options)
            case "runner.open":
                return self.api.Runner(**keywords(request["spec"]))
            case "shell.open":
                return self.api.Shell(**keywords(request.get("spec", {})))
            case "shell.cwd":
                return os.fsencode(runner.cwd)
            case "shell.tools":
                return {"tools": [dict(tool) for tool in runner.tools]}
            case "shell.call":
                return runner.call(request["tool"], json.loads(body or "{}"))
            case "runner.jobs":
                return runner.jobs()
            case "runner.close":
                return runner.close()
            case "capabilities":
                return runner.capabilities()
            case "render":
                return self.last_result.render(**fields)
            case "job.write":
                return job.write(to_text(body) if fields.pop("text", False) else body, **fields)
            case "job.press":
                return job.press(*fields["keys"])
            case "job.close_input":
                return job.close_stdin(**fields)
            case "job.wait_for":
                wanted = fields.pop("text", None) or re.compile(fields.pop("pattern"))
                return job.wait_for(wanted, **keywords(fields))
            case "job.next":
                if request["job"] not in self.iterators:
                    self.iterators[request["job"]] = self.iterate(job)
                return self.advance(self.iterators[request["job"]], {"done": True})
            case "job.drop":
                del self.handles[request["job"]]
            case "host.setenv":
                os.environ[request["name"]] = request["value"]
            case "host.chdir":
                os.chdir(request["path"])
            case "host.umask":
                os.umask(request["mask"])
            case op if op.startswith("job."):
                return getattr(job, op.removeprefix("job."))(**keywords(fields))
        return None

    def reply(self, request, value):
        fields, body = {}, b""
        match value:
            case pinfold.Result():
                self.last_result = value
                fields, body = result_reply(value)
            case self.api.Job():
                self.handles[request["id"]], fields = value, {"pid": value.pid, "id": value.id}
            case self.api.Runner():
                self.handles[request["id"]] = value
            case pinfold.Capabilities():
                wanted = os.environ.get("PINFOLD_TRANSPORT", value.transport)
                assert value.transport == wanted, value
                fields = vars(value)
            case pinfold.Chunk():
                fd = {"stdout": 1, "stderr": 2}.get(value.stream, value.stream)
                fields = {"fd": fd, "binary": isinstance(value.data, bytes)}
                body = to_bytes(value.data)
            case pinfold.Output():
                fields = {"cursor": value.cursor, "gap": value.gap, "done": value.done}
                body = to_bytes(value.text)
            case pinfold.Match():
                fields = {"match": value.text, "groups": value.groups, "cursor": value.cursor}
            case pinfold.Screen():
                fields = {**value, "cursor": dict(value.cursor)}
            case pinfold.Progress():
                result = value.result and result_reply(value.result)[0]
                fields = {**value, "result": result, "rendered": value.render()}
            case list() if request["op"] == "runner.jobs":
                fields = {"jobs": [{"id": job.id, "pid": job.pid} for job in value]}
            case list():
                fields = {"processes": [{**p, "cpu_ms": p.cpu * 1000} for p in value]}
            case str() | bytes():
                body = to_bytes(value)
            case dict():
                fields = value
        return frame({"id": request["id"], "ok": fields}, body)


def result_reply(result):
    fields = {name: getattr(result, name) for name in PLAIN_FIELDS}
    extras = result.extra_outputs
    outputs = [result.stdout, result.stderr, *(extra.data for extra in extras.values())]
    outputs = [to_bytes(output) for output in outputs]
    usage = result.usage
    fields.update(
        binary=isinstance(result.stdout, bytes),
        stdout_size=len(outputs[0]),
        stderr_size=len(outputs[1]),
        extra_outputs=[
            {**vars(extra), "data": None, "fd": fd, "size": len(to_bytes(extra.data))}
            for fd, extra in extras.items()
        ],
        leftovers=[vars(leftover) for leftover in result.leftovers],
        spill=result.spill and vars(result.spill),
        duration_ms=result.duration * 1000,
        usage={
            "cpu_ms": usage.cpu * 1000,
            "user_ms": usage.user * 1000,
            "system_ms": usage.system * 1000,
            "peak_memory_bytes": usage.peak_memory_bytes,
        },
    )
    return fields, b"".join(outputs)


def error_reply(request, error):
    """Give the kind that the exception's own class stands for."""
    kind = next((kind for classes, kind in ERROR_KINDS if isinstance(error, classes)), None)
    fields = {"kind": kind or type(error).__name__, "message": str(error) or repr(error)}
    if kind == "check":
        fields.update(exit_code=error.result.exit_code, stdout=error.result.stdout)
    if kind is None and isinstance(error, OSError):
        fields["kind"] = "start" if request["op"] in ("run", "start") else "system"
        # Python's subclass follows from errno, so the right errno is the right class.
        if type(error) is type(OSError(error.errno, "")):
            fields.update(code=errno.errorcode.get(error.errno), path=error.filename)
    return frame({"id": request["id"], "error": fields})


def frame(head, body=b""):
    text = json.dumps(head).encode()
    return LENGTHS.pack(len(text), len(body)) + text + body
