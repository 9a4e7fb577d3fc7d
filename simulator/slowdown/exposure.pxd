import cython
from libc.stdint cimport int64_t

cdef class Exposure:
    cdef readonly object run
    cdef readonly double sensitivity, since, factor, delay

    cpdef void count_until(self, double now)
    @cython.locals(factor=double)
    cpdef void apply_sensitivity(self, double full, double now, list changes)

cdef class Links:
    cdef double[::1] _slots, _total
    cdef double[:, ::1] _outbound, _loads, _met
    cdef object _met_array
    cdef Py_ssize_t _group_nodes
    cdef list _exposures

    @cython.locals(row=Py_ssize_t, groups=Py_ssize_t, group=Py_ssize_t, place=Py_ssize_t, within=int64_t)
    @cython.locals(all_cores=double, cores=double, share=double)
    cpdef void add(self, Exposure exposure, const int64_t[:] node_ids, const int64_t[:] node_cores)
    @cython.locals(gone=Py_ssize_t, row=Py_ssize_t, group=Py_ssize_t)
    cpdef void remove(self, Exposure exposure)
    @cython.locals(rows=Py_ssize_t, row=Py_ssize_t, group=Py_ssize_t, total=double, full=double, exposure=Exposure)
    @cython.locals(met=list, changes=list)
    cpdef list changes(self, double worst, double now)
