cimport cython


@cython.locals(position=Py_ssize_t, row=Py_ssize_t, piece=Py_ssize_t, node=Py_ssize_t, starts=bint, change=double)
cpdef first_overload(
    const long long[:] events, const long long[:] begins, const int[:] first, const int[:] stop,
    const double[:] amount, double[::1] left,
)
