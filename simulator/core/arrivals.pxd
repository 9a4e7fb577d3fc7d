from simulator.core.events cimport EventSource
from simulator.core.jobs cimport Job, Jobs

cdef double inf

cdef class Arrivals(EventSource):
    cdef object _log, _rows, _capacity
    cdef double _start, _next_time
    cdef list _views, _work, _added

    cdef void _look_ahead(self)
