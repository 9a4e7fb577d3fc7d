cimport cython


@cython.final
cdef class NodeLists:
    cdef int width, _used
    cdef double[::1] entry, values
    cdef int[::1] first, stop, _room

    cdef void insert(self, int node)
    cdef void remove(self, int node)
    cdef void _grow(self, int node)


@cython.final
cdef class Heap:
    cdef int size
    cdef double[::1] keys
    cdef int[::1] _items

    cdef void append(self, double key, int item)
    cdef void heapify(self)
    cdef void push(self, double key, int item)
    cdef int pop(self)
    cdef inline void _sink(self, int at, double key, int item)
    cdef inline bint _is_before(self, double key, int item, int at)
