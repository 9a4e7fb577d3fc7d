import cython
from libc.stdint cimport int64_t

@cython.locals(nodes=Py_ssize_t, in_all=Py_ssize_t, first=Py_ssize_t, size=Py_ssize_t, node=Py_ssize_t, _=Py_ssize_t)
@cython.locals(place=Py_ssize_t, group=Py_ssize_t, ranked=list, cursor=int64_t[::1], left=int64_t[::1], order=int64_t[::1])
cpdef order_of_nodes(const int64_t[::1] free, Py_ssize_t group_nodes, Py_ssize_t needed, Py_ssize_t count, bint compact)
