cimport cython

@cython.final
cdef class Line:
    cdef list _entries
    cdef Py_ssize_t _gone

    cpdef Py_ssize_t size(self)
    cpdef tuple at(self, Py_ssize_t position)
    cpdef list entries(self, count)
    cpdef void add(self, tuple entry)
    cpdef void remove(self, tuple entry)
