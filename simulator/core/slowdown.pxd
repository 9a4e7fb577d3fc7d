import cython

cdef double inf

cdef class _Progress:
    cdef double left, since, factor
    cdef list factors

cdef class ProgressTracker:
    cdef readonly object models
    cdef readonly double next_change
    cdef dict _progress

    @cython.locals(progress=_Progress)
    cpdef double on_end(self, run, double now) except? -1
    @cython.locals(progress=_Progress, position=Py_ssize_t, factor=double, ends=dict)
    cpdef dict moved_ends(self, double now)
