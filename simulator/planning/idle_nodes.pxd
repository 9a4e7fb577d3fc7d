import cython
from libc.stdint cimport int64_t

cdef class IdleNodes:
    cdef readonly object free, edges
    cdef readonly list range_counts
    cdef int64_t[::1] _free
    cdef int64_t _slots

    @cython.locals(count=Py_ssize_t, low=Py_ssize_t, high=Py_ssize_t, place=Py_ssize_t, node=Py_ssize_t)
    @cython.locals(taken=int64_t, rising=int64_t[::1], edges=list)
    cpdef take(self, const int64_t[:] nodes)
    @cython.locals(place=Py_ssize_t)
    cpdef void give_back(self, const int64_t[:] nodes)
