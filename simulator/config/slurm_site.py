"""Writes what a site's Slurm files say into a config: its cluster, its transforms and its policy's options."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from simulator.cluster.machine import resolve_cluster
from simulator.config.schema import Config, PluginSpec
from simulator.config.slurm.calendar import SiteCalendar
from simulator.config.slurm.cluster import cluster_of
from simulator.config.slurm.files import FILE_KEYS, SlurmFiles
from simulator.config.slurm.policy import with_options
from workloads import InputError, Workload
from workloads.slurm.changes import apply_changes
from workloads.slurm.conf import SlurmConf, read_conf
from workloads.slurm.dumps import read_associations, read_qos, read_shares
from workloads.slurm.ignored import ignored_settings, needing_columns, unenforced_limits, unused_settings
from workloads.slurm.job_defaults import applied_defaults, job_transforms
from workloads.slurm.job_limits import job_limits
from workloads.slurm.machine import machine_of
from workloads.slurm.policy_options import policy_options
from workloads.slurm.reservations import read_events, read_reservations
from workloads.slurm.site import Site

_CHOICES = ("too_long", "restart_cost", "not_allowed")
_SACCT_NAMES = {"qos": "QOS", "account": "Account", "user": "User", "queue": "Partition", "memory": "ReqMem"}
_SACCT_NAMES |= {"licenses": "licences in ReqTRES"}


def apply_slurm_files(config: Config, workload: Workload) -> tuple[Config, Workload, list[str]]:
    """Return the config with its Slurm files written into it, the jobs, and what was assumed.

    The new config names no file. Its `slurm.ignored` holds the settings that are not followed.
    """
    files = config.slurm
    choices = {key: value for key in _CHOICES if (value := getattr(files, key)) != getattr(SlurmFiles(), key)}
    if not any(getattr(files, key) for key in FILE_KEYS):
        return _without_files(config, choices), workload, []
    site = _read_site(files, workload)
    assumed: list[str] = []
    defaults: list[dict[str, Any]] = []
    if site.conf:
        machine = machine_of(site.conf, config.cluster.shared)
        cluster, notes = cluster_of(config.cluster, machine, site.conf.path.name)
        defaults = job_transforms(site.conf, machine, workload)
        config, assumed = replace(config, cluster=cluster), machine.notes + notes
        assumed += _unknown_partitions(site.conf, workload)
    # The limits come last, so that they also hold for the jobs that the user's transforms make.
    limits = [{"submit_limits": options | choices}] if (options := job_limits(site, workload)) else []
    transforms = (*defaults, *config.workload.transforms, *limits)
    config = replace(config, workload=replace(config.workload, transforms=transforms))
    config, ignored = _with_policy(config, site, assumed)
    if (files.reservations or files.events) and len(workload):
        config = _with_calendar(config, site, workload, assumed, ignored)
    if unenforced := unenforced_limits(site):
        assumed.append(f"AccountingStorageEnforce lacks `limits`, so these do not apply: {', '.join(unenforced)}.")
    unused = unused_settings(site, applied_defaults(defaults))
    for column, settings in needing_columns(site, _columns_after(transforms, workload)).items():
        assumed.append(
            f"The log has no {_SACCT_NAMES[column]}, so these reach no job: {', '.join(settings)}. "
            f"Export it, or set `{column}` with the transform `assign`."
        )
        unused |= settings
    return replace(config, slurm=SlurmFiles(ignored=files.ignored | ignored, unused=unused)), workload, assumed


def _columns_after(transforms: Sequence[PluginSpec], workload: Workload) -> set[str]:
    """The log's columns, and those that the transforms add."""
    columns = set(workload.columns)
    for transform in transforms:
        for name, options in transform.items() if isinstance(transform, dict) else [(transform, None)]:
            options = options if isinstance(options, dict) else {}
            columns |= {"qos"} if name.startswith("flex") else {str(options.get("column"))}
            columns |= {"memory"} if name == "defaults" and any(key.startswith("memory") for key in options) else set()
    return columns


def _unknown_partitions(conf: SlurmConf, workload: Workload) -> list[str]:
    if not conf.partitions:
        return []
    known, default = {partition.name for partition in conf.partitions}, conf.default_partition
    counts = Counter(workload["queue"].tolist())
    unknown = [queue for queue, _ in counts.most_common() if known.isdisjoint(queue.split(",")) and queue]
    if not unknown:
        return []
    names = ", ".join(map(repr, unknown[:5])) + ", …" * (len(unknown) > 5)
    where = f"go to the default, {default.name!r}" if default else "may take any node"
    return [
        f"{sum(counts[queue] for queue in unknown):,} jobs name a partition that the site lacks ({names}), and {where}."
    ]


def _without_files(config: Config, choices: dict[str, Any]) -> Config:
    """A result's config has the files written into it, where the choices for forbidden jobs can still reach them."""
    if config.slurm.set:
        raise InputError(
            "slurm.set changes a site's Slurm files, and none is given. Give --slurm-conf and the rest, with the log: "
            "a result's config.yaml no longer names them."
        )
    transforms = list(config.workload.transforms)
    places = [place for place, one in enumerate(transforms) if isinstance(one, dict) and "submit_limits" in one]
    if choices and not places:
        raise InputError(f"slurm.{next(iter(choices))} needs a site's limits. Give --slurm-conf or --slurm-qos.")
    for place in places:
        transforms[place] = {"submit_limits": dict(transforms[place])["submit_limits"] | choices}  # type: ignore[arg-type]
    slurm = SlurmFiles(ignored=config.slurm.ignored, unused=config.slurm.unused)
    return replace(config, workload=replace(config.workload, transforms=tuple(transforms)), slurm=slurm)


def _read_site(files: SlurmFiles, workload: Workload) -> Site:
    main = files.conf or files.nodes or files.partitions
    conf = read_conf(main, files.nodes, files.partitions) if main else None
    cluster = conf.settings.text("clustername") if conf else ""
    associations = read_associations(files.assoc, cluster) if files.assoc else []
    site = Site(conf, associations, read_qos(files.qos) if files.qos else [])
    apply_changes(site, files.set, workload)
    return site


def _with_policy(config: Config, site: Site, assumed: list[str]) -> tuple[Config, dict[str, str]]:
    """Also returns the settings that are ignored under that policy."""
    files, replaced = config.slurm, list[str]()
    shares = read_shares(files.shares) if files.shares else []
    options, notes = policy_options(site.conf, site.associations, site.qos, shares=shares)
    policy = with_options(config.policy, options, replaced)
    ignored = ignored_settings(site, with_policy=policy is not None)
    if policy is None:
        given = [key for key in ("conf", "assoc", "qos", "shares") if getattr(files, key)]
        if given:
            assumed.append("Slurm's priorities, limits and timers are not used by this policy. Give --policy slurm.")
        return config, {f"--slurm-{key}": "its scheduling rules need --policy slurm" for key in given} | ignored
    assumed += notes
    if replaced:
        assumed.append(f"These options of the policy are as given, and not as in the files: {', '.join(replaced)}.")
    return replace(config, policy=policy), ignored


def _with_calendar(
    config: Config, site: Site, workload: Workload, assumed: list[str], ignored: dict[str, str]
) -> Config:
    files, cluster, timezone = config.slurm, config.cluster, config.workload.timezone
    calendar, name = (
        SiteCalendar(resolve_cluster(cluster, workload)[0], workload, timezone),
        site.settings.text("clustername"),
    )
    if files.reservations:
        reservations = calendar.reservations(read_reservations(files.reservations, name, timezone))
        cluster = replace(cluster, reservations=cluster.reservations + reservations)
    if files.events:
        outages = calendar.outages(read_events(files.events, name, timezone), site.requeues)
        cluster = replace(cluster, outages=cluster.outages + outages)
    assumed += calendar.notes
    ignored |= calendar.ignored
    return replace(config, cluster=cluster)
