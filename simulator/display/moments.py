"""Points in time, for people to read."""

from time import gmtime, strftime


def format_moment(time: float, dated: bool) -> str:
    """A date in UTC, or the time on the log's own clock as [days-]hours:minutes:seconds."""
    days = f"{time // 86400:.0f}-" if time >= 86400 else ""
    return strftime("%Y-%m-%d %H:%M:%S" if dated else f"{days}%H:%M:%S", gmtime(time))
