"""Finds the settings of a site that affect scheduling and that the simulation does not follow."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from workloads.slurm.conf import SlurmConf
from workloads.slurm.entries import Entries, Entry
from workloads.slurm.policy_options import SCHEDULER_PARAMETERS, enforces_limits

# Left out on purpose: what only decides whether a job is accepted, since every job in a log was.
_GENERAL = """
    preempttype preemptmode topologyplugin licenses priorityweighttres priorityweightassoc prioritysitefactorplugin
    priorityusageresetperiod priorityflags completewait resvoverrun suspendprogram burstbuffertype mcsplugin
    prolog epilog prologslurmctld epilogslurmctld
""".split()  # noqa: SIM905
_OF_PARTITIONS = "preemptmode tresbillingweights lln exclusiveuser exclusivetopo maxcpuspernode selecttypeparameters"
_OF_ACCOUNTING = "grptresmins grptresrunmins grpwall maxtresrunminspu maxtresrunminspa maxjobsaccrue maxjobsaccruepu"
_QOS_FLAGS = {"noreserve", "nodecay", "overpartqos", "relative"}
_SELECTION = {"cr_socket", "cr_socket_memory", "cr_lln", "cr_one_task_per_core", "cr_memory"}
_HARMLESS_PARAMETERS = {"bf_continue", "max_script_size", "max_submit_line_size", "kill_invalid_depend"}
_OFF = {"no", "off", "0", "cluster", "topology/default", "topology/flat"}
_TRES = ("cpu", "node", "mem", "gres/gpu")
_MAX_NAMES = 3


def unmodelled(conf: SlurmConf | None, associations: list[Entries], qos: list[Entries]) -> list[str]:
    """Name each such setting once, with where it applies."""
    found: dict[str, list[str]] = defaultdict(list, {setting: [] for setting in (_of_conf(conf) if conf else ())})
    for partition in conf.partitions if conf else ():
        for setting in _of_partition(partition.settings):
            found[f"{setting} of partition"].append(partition.name)
    for row in qos:
        flags = [flag.name for flag in row.within("flags").values() if flag.name.lower() in _QOS_FLAGS]
        for setting in [*flags, *_names(row, ["preempt", "usagethres"]), *_limits(row, conf)]:
            found[f"{setting} of QOS"].append(row.text("name"))
    for row in associations:
        for setting in [*_names(row, ["partition"]), *_limits(row, conf)]:
            found[f"{setting} of association"].append(row.text("user", "account"))
    return [" ".join([setting, _listed(names)]).strip() for setting, names in found.items()]


def _of_conf(conf: SlurmConf) -> Iterator[str]:
    settings = conf.settings
    yield from (str(entry)[:80] for entry in _switched_on(settings, _GENERAL))
    for name, entry in settings.within("schedulerparameters").items():
        is_modelled = name in SCHEDULER_PARAMETERS and (entry.text != "-1" or name == "bf_interval")
        if not is_modelled and name not in _HARMLESS_PARAMETERS:
            yield str(entry)
    yield from (str(entry) for name, entry in settings.within("selecttypeparameters").items() if name in _SELECTION)
    if len({node.weight for node in conf.nodes.values()}) > 1:
        yield "the nodes' Weight, beyond their order"


def _of_partition(settings: Entries) -> Iterator[str]:
    yield from _names(settings, _OF_PARTITIONS.split())
    sharing, state = settings.find("oversubscribe", "shared"), settings.find("state")
    if sharing and sharing.text.lower().startswith(("yes", "force")):
        yield str(sharing)
    if state and state.text.lower() != "up":
        yield str(state)


def _limits(row: Entries, conf: SlurmConf | None) -> Iterator[str]:
    if not enforces_limits(conf):
        return
    yield from _names(row, _OF_ACCOUNTING.split())
    for column in ("grptres", "maxtrespu", "maxtrespa"):
        yield from (f"{row[column].name} {name}" for name in row.within(column) if name not in _TRES)


def _switched_on(settings: Entries, names: Iterable[str]) -> Iterator[Entry]:
    for entry in filter(None, map(settings.find, names)):
        if entry.text.lower() not in _OFF and not entry.text.lower().endswith("/none"):
            yield entry


def _names(settings: Entries, names: Iterable[str]) -> list[str]:
    return [entry.name for entry in _switched_on(settings, names)]


def _listed(names: list[str]) -> str:
    more = len(names) - _MAX_NAMES
    return ", ".join(names[:_MAX_NAMES]) + (f" and {more:,} more" if more > 0 else "")
