cimport cython

from simulator.core.events cimport Timers
from simulator.core.jobs cimport Job, Jobs

cdef class SystemView:
    cdef readonly object now, cluster, planner, seed, origin, time_of
    cdef Jobs _jobs
    cdef Timers _timers
    cdef object _calendar, _directory, _policy_name, _place, _rng

    @cython.locals(live=Job)
    cpdef state(self, job)
    @cython.locals(live=Job)
    cdef Job _queued(self, job, action)
    @cython.locals(live=Job)
    cdef Job _in_state(self, job, state, action)
