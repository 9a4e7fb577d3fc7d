cimport cython

from simulator.planning.nodes.closures cimport Closures
from simulator.planning.nodes.containers cimport Heap
from simulator.planning.nodes.levels cimport Levels
from simulator.planning.nodes.placement cimport Placement
from simulator.planning.nodes.request cimport Claim, Part, Request

cdef double inf


@cython.final
cdef class Finder:
    cdef Placement placement
    cdef int[::1] _offered, _in_heap, _ranks
    cdef long long[::1] _shut
    cdef long long _round
    cdef object sleeps_at, _cpu_load, _max_load
    cdef bytes _overloaded
    cdef Levels _levels
    cdef Closures _closures
    cdef Heap _heap

    cdef shut(self, int[::1] nodes)
    cdef void reopen(self)
    cpdef bytes overloaded(self)
    cdef bint is_open(self, Request request, int node, double now, double end, bint booked)
    @cython.locals(part=Part)
    cdef bint fits(self, Request request, double now, double end)
    @cython.locals(part=Part)
    cpdef bint gather_now(self, Request request, double now, double end, bint booked, order)
    @cython.locals(part=Part, mask=bytes)
    cpdef Placement gather_if(self, Request request, int rows, usable)
    cpdef list candidates(self)
    @cython.locals(claim=Claim, is_guest=bint, key=int)
    cdef Claim choose(self, Request request, double start, double end, bint is_now, bint in_order)
    cdef double earliest(self, Request request, double after, double duration, double before)
    @cython.locals(part=Part, bounds=cython.double[::1])
    cdef double _earliest_nodes(self, Request request, double time, double duration, double before)
    @cython.locals(bounds=cython.double[::1])
    cdef double _start_of_last(self, Request request, double after, double duration, double last)
    @cython.locals(part=Part)
    cdef double _sweep(self, Request request, double duration, double before)
    cdef int _renew_offer(self, Request request, int node, double time, double duration)
    cdef inline double _first_start(self, Request request, int node, double start, double duration)
    cdef inline int _offer_from(self, Part part, int node, double start, double duration)
    cdef inline int _offer_now(self, Request request, int node, double now, double end, bint booked)
    @cython.locals(listed=cython.Py_ssize_t[::1])
    cdef _keep_listed(self, order)
    cdef inline bint _has_closures(self, int node)
