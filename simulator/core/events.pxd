from simulator.core.jobs cimport End, Job, Jobs

cdef double inf

cdef class EventSource:
    cdef readonly Jobs jobs
    cdef Py_ssize_t _moves_seen, _idle_events

    cpdef double peek(self) except? -1
    cpdef void fire(self, double now)
    cpdef void settle(self, double now)

cdef class Ends(EventSource):
    pass

cdef class Stops(EventSource):
    pass

cdef class Blocks(EventSource):
    cdef object _calendar

cdef class RateChanges(EventSource):
    cdef object _tracker

cdef class Timers(EventSource):
    cdef list _times
    cdef tuple _last_repeat

    cpdef void set(self, double time)
