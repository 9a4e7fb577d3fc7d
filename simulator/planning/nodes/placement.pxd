cimport cython

from simulator.planning.nodes.containers cimport Heap
from simulator.planning.nodes.request cimport Claim, Request

cdef double inf, _PREFERENCE


@cython.final
cdef class Placement:
    cdef int count, _weight_count
    cdef bint keeps_together, _best_fit, _pack, _spread
    cdef int[::1] nodes, offers, _weights, _tiers, _taken, _stops
    cdef double[::1] free_slots, keys, _slots, _sizes
    cdef Heap _heap

    cdef void add(self, int node, int offer, double free_slots) noexcept
    @cython.locals(wide=int)
    cpdef bint are_enough(self, Request request)
    cpdef bint hold(self, Request request)
    @cython.locals(asleep=bytes)
    cdef void rank(self, Request request, sleeps_at, double now)
    @cython.locals(claim=Claim)
    cdef Claim choose(self, Request request)
    cdef inline int _held(self, Request request, int index)
    cdef int _best(self, bint with_stretch)
    cdef void _assign(self, Claim claim, int index, int parts)
    cdef void _take_in_order(self, Request request) noexcept
    @cython.locals(wide=int, found=bint)
    cdef bint _mark_stretches(self, Request request)
    @cython.locals(rest=double)
    cdef void _rank_by_best_fit(self, Request request) noexcept
    cdef int _next_tier(self, int tier)
    cdef void _find_stretches(self, Request request, int tier) noexcept
    cdef inline void _promote(self, int first, int stop, int places) noexcept
    cdef inline bint _is_tighter(self, Request request, int index, int other)
