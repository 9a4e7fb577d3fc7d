"""Everything that defines a run. docs/reference/configuration.md describes each key."""

from typing import Annotated, Any, Literal

import msgspec

from simulator.cluster.demand import Limits
from simulator.cluster.machine import Cluster
from simulator.config.slurm.files import SlurmFiles as SlurmFiles
from simulator.config.study_settings import STUDY_SECTIONS, CheckSettings, CompareSettings
from simulator.config.tune_settings import TuneSettings
from simulator.metrics.drain import DrainSettings
from simulator.metrics.energy import EnergySettings
from workloads import InputError
from workloads._common.moments import Moment
from workloads._common.settings import Duration, Settings

PluginSpec = str | dict[str, Any]
"""A plug-in's name, or a mapping of its name and options."""


class Feedback(Settings, frozen=True):
    """Users who wait for their results."""

    session_gap: Duration = 3600.0
    """A longer pause in a user's work ends a session."""
    keep_time_of_day: bool = False
    """Whether a session begins at its time of day in the log, on the first day that it can."""


class WorkloadSettings(Settings, frozen=True):
    """Where the jobs come from: one of `trace`, `generate` and `jobs`."""

    trace: str | tuple[str, ...] | None = None
    format: str | None = None
    columns: tuple[str, ...] | dict[str, str] | None = None
    timezone: str | None = None
    generate: dict[str, Any] | None = None
    jobs: tuple[dict[str, Any], ...] | None = None
    transforms: tuple[PluginSpec, ...] = ()
    start: Moment | None = None
    """Begin at this moment, with the jobs that the log shows running and waiting then."""
    feedback: bool | Feedback = False

    def __post_init__(self) -> None:
        if sum(source is not None for source in (self.trace, self.generate, self.jobs)) > 1:
            raise InputError("give only one of `trace`, `generate` and `jobs`")


class WindowSettings(Settings, frozen=True):
    """The measurement window: metrics cover the jobs submitted within it."""

    start: Moment | None = None
    end: Moment | None = None


class MetricsSettings(Settings, frozen=True):
    """How a run is measured."""

    window: WindowSettings = WindowSettings()
    drain: DrainSettings = DrainSettings()


class Config(Settings, frozen=True):
    """A whole config file."""

    version: Literal[1] = 1
    workload: WorkloadSettings = WorkloadSettings()
    cluster: Cluster = Cluster()
    slurm: SlurmFiles = SlurmFiles()
    infer_outages: bool = False
    policy: PluginSpec = "easy"
    slowdown: PluginSpec | tuple[PluginSpec, ...] = ()
    limits: Limits = Limits()
    metrics: MetricsSettings = MetricsSettings()
    energy: EnergySettings = EnergySettings()
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    sweep: dict[str, tuple[Any, ...]] = msgspec.field(default_factory=dict)
    compare: CompareSettings = CompareSettings()
    check: CheckSettings = CheckSettings()
    tune: TuneSettings = TuneSettings()


def without_studies(config: Config) -> Config:
    """Return the config without the sections that do not affect a single run."""
    return msgspec.structs.replace(config, **{name: getattr(Config(), name) for name in STUDY_SECTIONS})
