# The public names. `lazy_loader` reads this file, so a name listed here is exported.
from .analyses.drain.analysis import analyze_drains as analyze_drains
from .analyses.drain.idle import idle_causes as idle_causes
from .analyses.explain.analysis import explain as explain
from .cluster.machine import Cluster as Cluster
from .cluster.reservations import Block as Block
from .cluster.time_series import TimeSeries as TimeSeries
from .config.options import (
    Column as Column,
    Count as Count,
    Duration as Duration,
    Memory as Memory,
    Positive as Positive,
    Settings as Settings,
    Share as Share,
)
from .config.plugins import make_policy as make_policy
from .core.errors import AuditError as AuditError, PolicyError as PolicyError
from .core.jobs import JobState as JobState
from .core.metric import Metric as Metric
from .core.planner import Planner as Planner
from .core.policy import Layer as Layer, Order as Order, Policy as Policy
from .core.prediction import Predictor as Predictor
from .core.schedule import Schedule as Schedule
from .core.slowdown import Slowdown as Slowdown
from .core.system import SystemView as SystemView
from .core.views import JobView as JobView, RunView as RunView
from .report.public import figures as figures, plots as plots, write_report as write_report
from .runs.result import Result as Result, load_result as load_result
from .runs.run import run as run, simulate as simulate
from .runs.simulation import Simulation as Simulation
from .studies.check.result import Check as Check
from .studies.check.run import check as check
from .studies.compare.result import Comparison as Comparison, load_comparison as load_comparison
from .studies.compare.run import compare as compare
from .studies.sweep.result import Sweep as Sweep, load_sweep as load_sweep
from .studies.sweep.run import sweep as sweep
from .studies.tune.result import Tuning as Tuning, load_tuning as load_tuning
from .studies.tune.run import tune as tune
