"""The contenders for the Shell, terminals and the sandbox. Each returns 1 for the right output."""

import contextlib
import functools
import os
import pathlib
import shlex
import subprocess
import tempfile

import pinfold

HERE = tempfile.gettempdir()


def said_hi(text):
    return int(text.strip() == "hi")


class Pinfold:
    @functools.cache  # noqa: B019
    def shell_with(self, functions):
        shell = pinfold.Shell()
        if functions:
            shell.run(shlex.join(["source", functions]), check=True)
        return shell

    @functools.cached_property
    def sandboxed(self):
        return pinfold.Runner(sandbox=True)

    @functools.cache  # noqa: B019
    def session(self, *argv):
        job = pinfold.start(argv, pty=True)
        job.progress()
        return job

    def shell(self, work):
        return said_hi(self.shell_with(work.get("file")).run(shlex.join(work["argv"])).stdout)

    def terminal(self, work):
        return said_hi(pinfold.run(work["argv"], pty=True).stdout)

    def screen(self, work):
        job = pinfold.start(work["argv"], pty=True)
        job.wait()
        return int("compiled" in job.screen().text)

    def repl(self, work):
        job = self.session(*work["argv"])
        job.write("6 * 7\n")
        return int("42" in job.progress().text)

    def sandbox(self, work):
        return said_hi(self.sandboxed.run(work["argv"]).stdout)


class LangChain:
    @functools.cached_property
    def session(self):
        from langchain.agents.middleware.shell_tool import HostExecutionPolicy, ShellSession

        session = ShellSession(
            pathlib.Path(HERE), HostExecutionPolicy(), ("/bin/bash",), os.environ
        )
        session.start()
        return session

    def shell(self, work):
        return said_hi(self.session.execute(shlex.join(work["argv"]), timeout=30).output)


class SweRex:
    runtime = None

    async def shell(self, work):
        from swerex.runtime.abstract import BashAction, CreateBashSessionRequest
        from swerex.runtime.local import LocalRuntime

        if self.runtime is None:
            self.runtime = LocalRuntime()
            await self.runtime.create_session(CreateBashSessionRequest())
        action = BashAction(command=shlex.join(work["argv"]))
        return said_hi((await self.runtime.run_in_session(action)).output)


class BashOnce:
    def shell(self, work):
        script = f"source {shlex.quote(work['file'])}; {shlex.join(work['argv'])}"
        return said_hi(subprocess.check_output(["bash", "--norc", "-c", script], text=True))


class Pexpect:
    def spawn(self, argv):
        import pexpect

        child = pexpect.spawn(argv[0], list(argv[1:]), encoding="utf-8", dimensions=(40, 120))
        # Its pauses, of 50 ms before a send and 100 ms at a close, are turned off.
        child.delaybeforesend, child.ptyproc.delayafterclose = None, 0
        return child

    @functools.cache  # noqa: B019
    def session(self, *argv):
        child = self.spawn(argv)
        child.expect_exact(">>> ")
        return child

    def terminal(self, work):
        with self.spawn(work["argv"]) as child:
            text = child.read()
            child.wait()
            return said_hi(text)

    def repl(self, work):
        child = self.session(*work["argv"])
        child.sendline("6 * 7")
        child.expect_exact(">>> ")
        return int("42" in child.before)


class BareTerminal:
    def screen(self, work):
        ours, theirs = os.openpty()
        with subprocess.Popen(work["argv"], stdout=theirs), contextlib.suppress(OSError):
            os.close(theirs)
            while os.read(ours, 1 << 16):
                pass
        os.close(ours)
        return 1


class Nono:
    @functools.cached_property
    def rights(self):
        from nono_py import AccessMode, CapabilitySet

        rights = CapabilitySet()
        for folder in ("/usr", "/bin", "/lib", "/etc"):
            rights.allow_path(folder, AccessMode.READ)
        rights.allow_path(HERE, AccessMode.READ_WRITE)
        rights.block_network()
        return rights

    def sandbox(self, work):
        from nono_py import sandboxed_exec

        return said_hi(sandboxed_exec(self.rights, work["argv"], cwd=HERE).stdout.decode())


class Bubblewrap:
    def sandbox(self, work):
        walls = "--ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --unshare-all --die-with-parent"
        argv = ["bwrap", *walls.split(), "--bind", os.getcwd(), os.getcwd(), *work["argv"]]
        return said_hi(subprocess.check_output(argv, text=True))


PEERS = {
    "LangChain": LangChain(),
    "SWE-ReX": SweRex(),
    "bash reading them once": BashOnce(),
    "pexpect": Pexpect(),
    "a bare terminal": BareTerminal(),
    "nono-py": Nono(),
    "bubblewrap": Bubblewrap(),
}
