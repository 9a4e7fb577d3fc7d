"""The types with which a plug-in annotates its options. A config's values are parsed and checked against them."""

from workloads._common.settings import Count, Duration, Memory, Positive, Settings, Share
from workloads.table import Column

__all__ = ["Column", "Count", "Duration", "Memory", "Positive", "Settings", "Share"]
