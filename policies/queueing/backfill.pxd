cimport cython

from policies.queueing.job_queue cimport JobQueue
from policies.queueing.turns cimport Turns

@cython.final
cdef class Passes:
    cdef JobQueue queue
    cdef dict arrivals
    cdef Py_ssize_t depth
    cdef bint disturbed, _passes_last, _lines_in_order, _backfill_in_order
    cdef tuple last_booked
    cdef double _shadow_time
    cdef object _policy, _planner, _fits, _system_start, _backfill_order

    cdef void run(self, double now)
    cdef void _start(self, job, str reason)
    cdef bint _nothing_fits(self)
    cdef bint _settle_arrival(self, job, double now)
    cdef tuple _start_in_order(self, double now)
    cdef void _fill_in(self, double now)
