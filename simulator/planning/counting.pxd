from simulator.planning.profile cimport Profile

cdef double inf

cdef class CountPlanner:
    cdef public double now
    cdef public object gate, sleeps_at
    cdef readonly double replan_at
    cdef readonly bint plans_nodes
    cdef Profile _profile
    cdef long long _capacity, _idle_slots
    cdef bint _has_ceiling, _closed
    cdef dict _bookings, _expected_ends
    cdef object _deferred
    cdef list _withheld, _blocks_to_come, _blocks_in_force

    cdef double _next_block(self)
    cdef double _book(self, job, double after)
    cdef void _book_deferred(self)
    cdef void _cancel(self, job)

cdef double _duration(job, double limit)
