"""The `schedsim` command. Each subcommand is a module that is imported only when it is used."""

import importlib
import io
import logging
import os
import sys

import click

from simulator.cli.build import advise_once, version_message

_SECTIONS = {
    "Simulate and decide": {
        "run": "Replay a log or a config under one policy.",
        "compare": "Compare policies or configs, with confidence intervals.",
        "sweep": "Run a grid of settings into one table.",
        "tune": "Search for the settings that best meet a goal.",
        "check": "Compare a run with a stored baseline.",
        "fit": "Fit a twin of the site to its log.",
        "explain": "Show why a job waited.",
    },
    "Logs": {
        "inspect": "Describe a log, and what reading it skipped or assumed.",
        "convert": "Convert a log to SWF, CSV or Parquet.",
        "generate": "Write a synthetic log.",
        "export": "Write a result's jobs in the form that evalys opens.",
    },
    "Analyses": {
        "drain": "Measure what large jobs and reservations cost.",
        "contention": "Estimate from a log how much a full machine slows its jobs.",
        "risk": "Estimate the risk of more slots than cores.",
        "survey": "Find idle CPU for opportunistic jobs in monitoring samples.",
        "wait-bound": "Predict a bound on the wait.",
        "forecast": "Forecast when the jobs of a live queue will start.",
    },
    "About the simulator": {
        "policies": "List the policies and their options.",
        "validate": "Check the simulator against theory and worked examples.",
    },
}
_COMMANDS = [name for names in _SECTIONS.values() for name in names]
_BAD_INPUT = 2


class _Warnings(logging.Handler):
    """Shows what the library logs as the command's own warnings."""

    def emit(self, record: logging.LogRecord) -> None:
        from simulator.display.terminal import print_warning

        print_warning(record.getMessage())


_WARNINGS = _Warnings()


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"simulator.cli.{cmd_name.replace('-', '_')}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(max(map(len, _COMMANDS))), text) for name, text in commands.items()])

    def invoke(self, ctx: click.Context) -> object:
        from simulator.display.terminal import print_error
        from workloads import InputError

        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # a name that the terminal cannot show is spelled out
                stream.reconfigure(errors="backslashreplace")
        logging.getLogger("schedsim").addHandler(_WARNINGS)
        ctx.call_on_close(lambda: logging.getLogger("schedsim").removeHandler(_WARNINGS))
        try:
            return super().invoke(ctx)
        except InputError as error:
            print_error(str(error))
        except BrokenPipeError:  # as under `| head`, which click ends quietly
            raise
        except OSError as error:
            print_error(
                f"Cannot {f'use {error.filename}' if error.filename else 'write the output'}: {error.strerror}."
            )
            sys.stdout = io.StringIO()  # or else what is still buffered fails again at exit
        except MemoryError:
            print_error("Out of memory. Try a part of the log, with the transform `window`.")
        except KeyboardInterrupt:
            print_error("Interrupted. Earlier results are unchanged.")
            sys.exit(130)
        sys.exit(_BAD_INPUT)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="schedsim", prog_name="schedsim", message=version_message())
def cli() -> None:
    """Simulate a cluster's scheduler on a real or generated job log."""


def main() -> None:
    """Run the command line."""
    # Nothing here multiplies matrices, and idle BLAS threads cost more CPU time than a small run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    advise_once()
    cli(prog_name="schedsim")
