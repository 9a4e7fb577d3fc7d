cimport cython

cdef double inf

@cython.final
@cython.freelist(64)
cdef class Change:
    cdef double time
    cdef long long amount

@cython.final
cdef class Profile:
    cdef readonly long long free
    cdef list _changes
    cdef Py_ssize_t _spans
    cdef double _last_start

    cpdef void take(self, long long amount, double until)
    cpdef void give_back(self, long long amount, double until)
    cpdef void add_span(self, long long amount, double start, double end)
    cpdef void remove_span(self, long long amount, double start, double end)
    cpdef double first_shortage(self, long long amount, double before)
    cpdef double earliest(self, long long amount, double duration, double after, double latest)
    cpdef list windows(self)
    cdef void _insert(self, double time, long long amount)
    cdef void _remove(self, double time, long long amount)
    cdef Py_ssize_t _position(self, double time, long long amount)
