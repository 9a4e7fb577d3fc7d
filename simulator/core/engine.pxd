cimport cython

from simulator.core.events cimport EventSource
from simulator.core.jobs cimport Jobs
from simulator.core.system cimport SystemView

cdef double inf

@cython.final
cdef class Engine:
    cdef Jobs _jobs
    cdef SystemView _system
    cdef public list sources
    cdef object _policy, _clock
    cdef double _until
    cdef Py_ssize_t _settled_moves

    cpdef void set_time(self, double now)
    cpdef double peek(self) except? -1
    cdef void _settle(self)
