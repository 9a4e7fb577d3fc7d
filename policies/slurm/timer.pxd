cimport cython


@cython.final
cdef class Timer:
    cdef double _period, _offset

    cpdef double last(self, double time)
    cpdef double after(self, double time)
    cpdef double first_from(self, double time)
    cdef double _count(self, double time)
