"""The build backend for pip. It hands each hook to the Go program in packaging/."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]


def _build(command: str, directory: str) -> str:
    if not (_ROOT / "packaging" / "main.go").exists():
        raise SystemExit("building pinfold needs the whole repository, not bindings/python alone")
    go = shutil.which("go")
    if go is None:
        raise SystemExit("building pinfold needs Go, which is not in PATH; a wheel needs none")
    done = subprocess.run(
        [go, "run", "-trimpath", "./packaging", command, os.path.abspath(directory)],
        cwd=_ROOT,
        # A user's cross-compiling or workspace settings are meant for their own project.
        env={**os.environ, "GOOS": "", "GOARCH": "", "GOWORK": "off"},
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if done.returncode:
        raise SystemExit(done.returncode)
    return done.stdout.strip()


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    return _build("wheel", wheel_directory)


def build_editable(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    return _build("editable", wheel_directory)


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    return _build("sdist", sdist_directory)
