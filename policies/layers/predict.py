"""Planning with predicted run times in place of limits, and EASY++."""

from collections import deque

from policies.queueing.classic import easy, easy_sjbf
from policies.units import HOUR, MINUTE
from simulator import JobView, Layer, Policy, Predictor
from workloads import InputError

_EXTENSIONS = (*(MINUTE * n for n in (1, 5, 15, 30)), *(HOUR * n for n in (1, 2, 5, 10, 20, 50, 100)))


class LastTwo(Predictor):
    """Tsafrir, Etsion and Feitelson's: the mean run time of the user's last two ended jobs, or else the limit."""

    def begin(self) -> None:
        self._recent: dict[str, deque[float]] = {}

    def predict(self, job: JobView) -> float:
        recent = self._recent.get(job.user, ())
        return sum(recent) / 2 if len(recent) == 2 else job.limit

    def correct(self, job: JobView, count: int) -> float:
        return job.estimate + _EXTENSIONS[count - 1] if count <= len(_EXTENSIONS) else job.limit

    def learn(self, job: JobView, run_time: float) -> None:
        self._recent.setdefault(job.user, deque(maxlen=2)).append(run_time)


class Predict(Layer):
    """Has `base` plan with a predictor's run times: `last-two`, or your own FILE.py:Class."""

    def __init__(self, base: Policy | None = None, predictor: Predictor | str = "last-two") -> None:
        super().__init__(base or easy())
        made = LastTwo() if predictor == "last-two" else predictor() if isinstance(predictor, type) else predictor
        if not isinstance(made, Predictor):
            raise InputError(
                "policy.predictor: give `last-two`, or a subclass of simulator.Predictor as FILE.py:Class."
            )
        self.predictor = made


def easy_plus_plus() -> Policy:
    """EASY++: plans with each user's last two run times, and backfills the shortest prediction first."""
    return Predict(easy_sjbf())
