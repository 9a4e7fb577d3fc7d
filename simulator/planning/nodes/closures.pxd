cimport cython

from simulator.planning.nodes.containers cimport NodeLists
from simulator.planning.nodes.request cimport Part, Request

cdef double inf, _ROUNDING
cdef int _BOOKING, _BLOCK, _OWNED, _USED, _OF_VICTIM


@cython.final
cdef class Closures:
    cdef NodeLists lists
    cdef double limit
    cdef double[::1] bounds, _booked_from, _booked_until, _longest_gap

    cdef void book(self, int node, double start, double end, int sign)
    @cython.locals(may_fit=bint)
    cdef void bound_starts(self, Part part, double after, double duration) noexcept
    cpdef void block(self, int node, double start, double end, int access, int sign)
    cdef void occupy(self, int node, double start, double end, Request request, bint is_victim, int sign)
    @cython.locals(counts=bint)
    cdef bint bar_now(self, Request request, int node, double now, double end, bint booked)
    cdef bint bar_user(self, Request request, int node)
    @cython.locals(reaches=bint)
    cdef double first_gap(self, Request request, int node, double start, double duration)
    cdef double next_end(self, int node, double time)
    cdef bint reserve_for(self, Request request, int node, double start, double end)
    cdef inline bint _bars(self, Request request, int at)
    cdef void _write(self, int node, double start, double end, int cause, int key, int sign)
