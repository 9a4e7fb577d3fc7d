cimport cython


@cython.locals(
    free=cython.int[::1], edges=cython.int[::1], begins=cython.longlong[::1], length=Py_ssize_t, used=Py_ssize_t,
    released=Py_ssize_t, row=Py_ssize_t, left=cython.longlong, first=int, stop=int,
)
cpdef lowest_free(
    const double[:] start, const double[:] end, const long long[:] sizes, const long long[:] by_end, int node_count
)

@cython.locals(text=cython.uchar[::1], at=Py_ssize_t, index=Py_ssize_t, line=Py_ssize_t, low=int)
cpdef list range_lines(const int[:] row, const int[:] first, const int[:] stop, Py_ssize_t rows)

@cython.locals(kept=Py_ssize_t, high=Py_ssize_t, middle=Py_ssize_t, shift=Py_ssize_t, source=Py_ssize_t, index=Py_ssize_t)
cdef Py_ssize_t _release(int[::1] free, Py_ssize_t length, int[::1] edges, Py_ssize_t begin, Py_ssize_t end)

@cython.locals(stop=Py_ssize_t, place=Py_ssize_t, rest=int)
cdef Py_ssize_t _write(unsigned char[::1] text, Py_ssize_t at, int number)
