"""Points in time, for people to read."""

from datetime import UTC, datetime


def format_moment(time: float, dated: bool) -> str:
    """A date in UTC, or the time on the log's own clock as [days-]hours:minutes:seconds."""
    if dated:
        return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%d %H:%M:%S")
    minutes, seconds = divmod(int(time), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    return (f"{days}-" if days else "") + f"{hours:02}:{minutes:02}:{seconds:02}"
