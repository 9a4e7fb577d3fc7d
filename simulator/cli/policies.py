"""schedsim policies"""

import inspect

import click

from simulator.config.plugins import find_policy, installed_policies
from simulator.display.terminal import print_line, print_table, print_warning
from workloads import InputError
from workloads._common.settings import option_parameters


@click.command("policies")
def command() -> None:
    """List the installed policies, and their options with the defaults."""
    rows = []
    for name in sorted(installed_policies()):
        try:
            factory = find_policy(name, "policy")
        except InputError as error:  # another package's broken policy must not hide the rest
            print_warning(str(error))
            continue
        options = [
            option if parameter.default in (None, parameter.empty) else f"{option}={parameter.default}"
            for option, parameter in option_parameters(factory).items()
        ]
        rows.append((name, (inspect.getdoc(factory) or "").partition("\n")[0], ", ".join(options)))
    print_table("Policies", ("Name", "What it does", "Options"), rows, text_columns=3)
    print_line("Choose one with --policy NAME, and set its options with --set policy.OPTION=VALUE.")
