"""Lets a fresh process run the checkout as if it had been installed with no compiler."""

import sys
from importlib.machinery import FileFinder, SourceFileLoader
from pathlib import Path

PACKAGES = [Path(__file__).resolve().parent.parent / name for name in ("simulator", "policies", "workloads")]


def import_sources_only():
    def finder(folder):
        if not any(map(Path(folder).resolve().is_relative_to, PACKAGES)):
            raise ImportError
        return FileFinder(folder, (SourceFileLoader, [".py"]))

    assert not any(package.name in sys.modules for package in PACKAGES)
    sys.path_hooks.insert(0, finder)
