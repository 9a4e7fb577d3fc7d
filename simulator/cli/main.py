"""The `schedsim` command. Each subcommand is a module that is imported only when it is used."""

import importlib
import os
import sys

import click

_COMMANDS = {
    "run": "Replay a log or a config under one policy.",
    "compare": "Compare policies or configs, with confidence intervals.",
    "sweep": "Run a grid of settings into one table.",
    "check": "Compare a run with a stored baseline.",
    "explain": "Show why a job waited.",
    "inspect": "Describe a log, and what reading it skipped or assumed.",
    "convert": "Convert a log to SWF, CSV or Parquet.",
    "export": "Write a result's jobs in the form that evalys opens.",
    "generate": "Write a synthetic log.",
    "policies": "List the policies and their options.",
    "drain": "Measure what large jobs and reservations cost.",
    "contention": "Estimate from a log how much a full machine slows its jobs.",
    "risk": "Estimate the risk of more slots than cores.",
    "wait-bound": "Predict a bound on the wait.",
    "validate": "Check the simulator against theory and worked examples.",
}
_BAD_INPUT = 2


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"simulator.cli.{cmd_name.replace('-', '_')}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        from simulator.display.terminal import print_error
        from workloads import InputError

        try:
            return super().invoke(ctx)
        except InputError as error:
            print_error(str(error))
        except MemoryError:
            print_error("Out of memory. Try a part of the log, with the transform `window`.")
        except KeyboardInterrupt:
            print_error("Interrupted. Earlier results are unchanged.")
            sys.exit(130)
        sys.exit(_BAD_INPUT)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="schedsim", prog_name="schedsim")
def cli() -> None:
    """Simulate a cluster's scheduler on a real or generated job log."""


def main() -> None:
    """Run the command line."""
    # Nothing here multiplies matrices, and idle BLAS threads cost more CPU time than a small run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    cli(prog_name="schedsim")
