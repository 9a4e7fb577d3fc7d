cdef double inf

cdef class Clock:
    cdef double _now
    cdef object _env, _tick, _callbacks, _on_instant

    cdef void _set(self, double time)
