"""Everything that a point's result depends on, as digests: its files, and the code that runs it."""

import hashlib
import importlib.util
import json
import os
import stat
import sys
import sysconfig
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from simulator.config.loading import named_paths
from simulator.config.plugins import installed_policies
from simulator.studies.tables import Row
from workloads import InputError
from workloads._common.files import sha256_of
from workloads.slurm.conf import read_conf

Stamp = tuple[int, int, int]

_LIBRARIES = ("numpy", "scipy", "simpy")
# These cannot change a result, and the examples lie within the package only in a wheel.
_NOT_MODEL = ("simulator/cli/", "simulator/report/", "simulator/configs/")


def digest_of(data: object) -> str:
    """Return the SHA-256 of plain data."""
    return hashlib.sha256(json.dumps(data, default=str).encode()).hexdigest()


def file_digest(path: str) -> str:
    """Return the SHA-256 of a regular file, which is read again only if it has changed."""
    try:
        if not stat.S_ISREG(Path(path).stat().st_mode):
            raise InputError(f"{path} is not a plain file, and a sweep reads it more than once. Save it to one.")
        return _content_digest(path, _stamp(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _stamp(path: str) -> Stamp | None:
    """Return a value that changes with every write, even one that restores the size and the mtime."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def _content_digest(path: str, stamp: Stamp | None) -> str:
    return sha256_of(Path(path))


def input_digests(config: Row) -> dict[str, str]:
    """Return the digest of each file that a config names, or that its slurm.conf includes, by path."""
    found = {path: file_digest(path) for path in named_paths(config)}
    if conf := config.get("slurm", {}).get("conf"):
        included = (os.path.normpath(path) for path in read_conf(conf).included)
        found |= {path: file_digest(path) for path in included}
    return found


def required_packages(config: Row) -> list[str]:
    """Return the packages of schedsim itself, and of the installed policies that the config names."""
    policy = json.dumps(config["policy"])
    entries = [entry for name, entry in installed_policies().items() if json.dumps(name) in policy]
    return sorted({"policies", "simulator", "workloads", *(entry.module.partition(".")[0] for entry in entries)})


def package_digest(name: str) -> str:
    """Return a digest of a top-level package's or module's source, wherever it is installed."""
    sources = {
        path.relative_to(root.parent).as_posix(): path
        for root in _package_roots(name)
        for path in (root.rglob("*.py") if root.is_dir() else [root])
    }
    relevant = sorted(name for name, path in sources.items() if not name.startswith(_NOT_MODEL) and path.is_file())
    return digest_of([(name, file_digest(str(sources[name]))) for name in relevant])


def _package_roots(name: str) -> list[Path]:
    spec = importlib.util.find_spec(name)
    return [] if spec is None else [Path(place) for place in spec.submodule_search_locations or [spec.origin or ""]]


@cache
def environment() -> list[str]:
    """The versions of the libraries that can change a result, and what each policy's name stands for."""
    return [*map(version, _LIBRARIES), *sorted(f"{name}={entry.value}" for name, entry in installed_policies().items())]


class OpenedFiles:
    """Notes the other files that this process reads, such as a policy's own modules and data.

    It cannot be switched off, so it is for workers alone.
    """

    def __init__(self) -> None:
        self._stamps: dict[str, Stamp | None] = {}
        self._ignored: set[str] = set()
        self._installed = [*map(sysconfig.get_path, ("stdlib", "platstdlib")), "/proc", "/sys", "/dev"]
        sys.addaudithook(self._on_event)

    def ignore(self, files: list[str], packages: list[str]) -> None:
        """Leave out these files and packages, whose digests are in the task."""
        self._ignored |= {*files, *(str(root) for name in packages for root in _package_roots(name))}

    def digests(self) -> dict[str, str] | None:
        """By path, for all that was read since the process began. None if a file has changed since it was read."""
        own = {path: stamp for path, stamp in list(self._stamps.items()) if self._is_user_file(Path(path))}
        if any(_stamp(path) != stamp for path, stamp in own.items()):
            return None
        return {path: file_digest(path) for path in own if Path(path).is_file()}

    def _is_user_file(self, path: Path) -> bool:
        if {"site-packages", "dist-packages", "zoneinfo", "__pycache__"}.intersection(path.parts):
            return False
        return {str(path), *map(str, path.parents)}.isdisjoint([*self._ignored, *self._installed])

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int) or arguments[2] & (os.O_WRONLY | os.O_RDWR):
            return
        path = Path(os.fsdecode(arguments[0])).absolute()
        if path.parent.name == "__pycache__":  # an import may never open the source
            path = path.parent.with_name(f"{path.name.partition('.')[0]}.py")
        self._stamps.setdefault(str(path), _stamp(str(path)))
