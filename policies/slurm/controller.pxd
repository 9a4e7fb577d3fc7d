cimport cython

from policies.slurm.limits cimport Limits
from policies.slurm.passes cimport Passes
from policies.slurm.queue cimport Queue
from policies.slurm.ranking cimport Ranking
from policies.slurm.records cimport Attempt
from policies.slurm.running cimport Running
from policies.slurm.timer cimport Timer


@cython.final
cdef class _TimedPass:
    cdef Timer timer
    cdef double valid_until, order_until, spent_at
    cdef long reorderings

    cdef double next_run(self, double now)


@cython.final
cdef class Controller:
    cdef object _system, _planner, _partitions
    cdef list _claims
    cdef Ranking _ranking
    cdef Limits _limits
    cdef Running _running
    cdef Passes _passes
    cdef _TimedPass _main, _backfill
    cdef double _depth, _recalculated
    cdef bint _skips_idle_passes, _backfills, _limits_starts, _needs_free_slots, _has_blocks, _watches_load
    cdef set _alarms

    cdef bint _machine_changed(self, double now)
    cdef bint _limits_changed(self, double now)
    cdef bint _might_start(self)
    cdef void _forget_passes(self)
    cdef void _run_if_needed(self, _TimedPass timed, double now)
    cdef void _run(self, _TimedPass timed, double now, double depth)
    cdef double _next_change(self, double now)
    cdef void _set_alarm(self, double now)
