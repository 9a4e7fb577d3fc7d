cimport cython


@cython.final
cdef class NodeLists:
    cdef int width, _used
    cdef double[::1] entry, values
    cdef int[::1] first, stop, _room

    cdef void insert(self, int node)
    cdef void remove(self, int node) noexcept
    cdef void _grow(self, int node)


@cython.final
cdef class Heap:
    cdef int size
    cdef double[::1] keys
    cdef int[::1] _items

    cdef void append(self, double key, int item) noexcept
    cdef void heapify(self) noexcept
    cdef void push(self, double key, int item) noexcept
    cdef int pop(self)
    cdef void replace(self, double key, int item) noexcept
    cdef inline void _sink(self, int at, double key, int item) noexcept
    cdef inline bint _is_before(self, double key, int item, int at) noexcept
