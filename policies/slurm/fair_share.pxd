cimport cython


@cython.final
cdef class Usage:
    cdef double _decay_rate, _amount, _recalculated_amount, _since, _rate
    cdef long _jobs

    cpdef void charge(self, double rate, double now, double recalculated)
    cpdef double at(self, double time)


@cython.final
cdef class Share:
    cdef readonly double shares, children_shares, used, load, factor
    cdef readonly bint is_user
    cdef readonly Usage usage
    cdef list[Share] children


@cython.final
cdef class FairShare:
    cdef object _accounts
    cdef double _half_life, _dampening, _began
    cdef bint _depth_oblivious, _fair_tree
    cdef dict _shares
    cdef Share _root
    cdef readonly long users

    cpdef void update(self, double time)
    cdef Share _share(self, upward)
    cdef double _add_up(self, Share share, double time)
    cdef Py_ssize_t _rank(self, list[Share] siblings, Py_ssize_t ahead)
    cdef void _divide(self, Share parent, double effective, double normalized, double total)


cdef list[Share] _next_level(list[Share] tied)
