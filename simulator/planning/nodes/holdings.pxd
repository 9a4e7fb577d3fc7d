cimport cython

from simulator.planning.nodes.closures cimport Closures
from simulator.planning.nodes.levels cimport Levels
from simulator.planning.nodes.request cimport Claim, Part
from simulator.planning.profile cimport Profile

cdef double inf


@cython.final
cdef class Holdings:
    cdef dict running, _lone_numbers
    cdef Levels _levels
    cdef Closures _closures
    cdef Profile _profile
    cdef bint _users_matter
    cdef Py_ssize_t _width, _recorded
    cdef double[::1] _record
    cdef list _victims
    cdef object _victim_runs
    cdef int _victim_rows
    cdef long long _markings

    cdef void hold(self, Claim claim, int sign)
    @cython.locals(node=int, closes_nodes=bint)
    cdef void book(self, Claim claim, int sign)
    cdef bint is_free(self, Claim claim, bint only_slots)
    @cython.locals(claim=Claim)
    cdef bint mark_victims(self, runs, bint suspend)
    @cython.locals(claim=Claim)
    cdef long long held_by_victims(self, Profile profile)
    cdef choose_gpu_types(self, Claim claim)
    @cython.locals(extends=bint)
    cdef void record(self, Claim claim, long long row)
    cdef node_ids(self, Claim claim)
    cdef node_cores(self, Claim claim)
    cdef void _hold_nodes(self, Claim claim, int sign)
    cdef inline void _mark(self, Claim claim, int victim_rows)
    @cython.locals(part=Part, node=int, parts=int)
    cdef inline long long _cores(self, Claim claim, int index)
    cdef _lone(self, number)


cdef void _hold(Profile profile, long long amount, double until, int sign)
cdef void _plan(Profile profile, long long amount, double start, double end, int sign)
