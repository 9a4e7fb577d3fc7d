"""Small workloads for tests."""

from hypothesis import strategies as st

from workloads import Workload


def jobs(submit, run, nodes, limit=None, **columns):
    """A workload from lists; limits are exact unless given, and ids count from 1."""
    limit = [max(time, 1) for time in run] if limit is None else limit
    return Workload.from_columns({"submit": submit, "run": run, "nodes": nodes, "limit": limit, **columns})


def starts(result):
    """Each job's first start, in the order of the ids."""
    return result.jobs.groupby("job_id")["start"].min().tolist()


@st.composite
def crowded_workloads(draw, nodes=8, most_jobs=25, overruns=True):
    """Jobs on a coarse grid of times, so that they are full of ties, zero lengths and overruns."""
    job = st.tuples(st.integers(0, 20), st.integers(0, 10), st.integers(1, nodes), st.integers(1, 10))
    submit, run, size, limit = zip(*draw(st.lists(job, min_size=1, max_size=most_jobs)), strict=True)
    return jobs(submit, run, size, limit if overruns else list(map(max, run, limit)))
