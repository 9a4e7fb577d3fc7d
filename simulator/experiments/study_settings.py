"""The config sections of `compare` and `check`."""

from workloads.settings import Settings


class CompareSettings(Settings, frozen=True):
    pass


class CheckSettings(Settings, frozen=True):
    pass
