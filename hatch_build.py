"""Compiles the hot path: each module that has a .pxd file beside it. Without a C compiler they run as plain Python.

Hatch calls `CompileHook` for a wheel. `python hatch_build.py` brings the build in a checkout up to date.
SCHEDSIM_BOUNDS_CHECKS=1 makes a slower build that checks every index, for tests.
"""

import os
import sys
import sysconfig
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGES = ("simulator", "policies", "workloads")
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
CHECKED = os.environ.get("SCHEDSIM_BOUNDS_CHECKS") == "1"
DIRECTIVES = {"language_level": 3, "boundscheck": CHECKED, "initializedcheck": CHECKED, "cpow": True}
# A fused multiply-add rounds differently from Python, which could change a schedule.
# Nothing here traps on a float, and the compiler must know that to vectorise a choice between two.
FLAGS = ["-O1" if CHECKED else "-O3", "-g0", "-ffp-contract=off", "-fno-trapping-math"]
IN_PLACE = Path("build", "checked" if CHECKED else "fast")


class CompileHook(BuildHookInterface):
    def initialize(self, version, build_data):
        if version == "editable":  # scripts/setup builds in place, and keeps that build fresh
            return
        self._scratch = tempfile.TemporaryDirectory()
        if built := compile_modules(IN_PLACE if IN_PLACE.is_dir() else Path(self._scratch.name)):
            build_data["force_include"] |= {str(path): str(name) for name, path in built.items()}
            build_data.update(pure_python=False, infer_tag=True)


def compile_modules(scratch):
    """Build what is out of date in `scratch`, and return each extension's file by its name in the package."""
    from Cython.Build import cythonize
    from setuptools import Distribution, Extension
    from setuptools.errors import CCompilerError, ExecError, PlatformError

    modules = sorted(path.with_suffix("") for package in PACKAGES for path in Path(package).rglob("*.pxd"))

    def build(extensions):
        command = Distribution({"ext_modules": extensions}).get_command_obj("build_ext")
        command.build_lib, command.build_temp, command.parallel = str(scratch), str(scratch / "objects"), True
        command.ensure_finalized()
        command.run()

    probe = scratch / "probe.c"
    scratch.mkdir(parents=True, exist_ok=True)
    probe.write_text("#include <Python.h>\nPyMODINIT_FUNC PyInit_probe(void) { return NULL; }\n")
    try:
        build([Extension("probe", [str(probe)])])
    except (CCompilerError, ExecError, PlatformError, OSError):
        print("No C compiler with Python's headers was found, so schedsim runs as plain Python.", file=sys.stderr)
        return {}
    extensions = [Extension(".".join(module.parts), [f"{module}.py"], extra_compile_args=FLAGS) for module in modules]
    touch_changed([module.with_suffix(suffix) for module in modules for suffix in (".py", ".pxd")], scratch / "seen")
    build(cythonize(extensions, build_dir=str(scratch / "c"), compiler_directives=DIRECTIVES, quiet=True))
    return {Path(f"{module}{SUFFIX}"): scratch / f"{module}{SUFFIX}" for module in modules}


def touch_changed(sources, copies):
    """Cython goes by files' times, and would miss a source that was put back with its older time."""
    for source in sources:
        copy, content = copies / source, f"{DIRECTIVES} {FLAGS}".encode() + source.read_bytes()
        if copy.exists() and copy.read_bytes() != content:
            source.touch()
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)


def build_in_place():
    """Old extensions go first, so that a failed build leaves plain Python and never a stale module."""
    for package in PACKAGES:
        for old in Path(package).rglob(f"*{SUFFIX}"):
            old.unlink()
    for name, path in compile_modules(IN_PLACE).items():
        name.write_bytes(path.read_bytes())


if __name__ == "__main__":
    build_in_place()
