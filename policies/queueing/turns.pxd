cimport cython

from policies.queueing.line cimport Line

@cython.final
cdef class Turns:
    cdef object _order, _job
    cdef double _now
    cdef list _heap
    cdef Line _line
    cdef Py_ssize_t _position

    cpdef void add(self, Line line, bint in_order)
    cpdef next(self)
    cpdef void skip_line(self)
    cdef void _push(self, Line line, Py_ssize_t position, bint in_order)
