cimport cython

from simulator.planning.nodes.closures cimport Closures
from simulator.planning.nodes.finder cimport Finder
from simulator.planning.nodes.holdings cimport Holdings
from simulator.planning.nodes.request cimport Claim, Request
from simulator.planning.profile cimport Profile

cdef double inf


@cython.final
cdef class Plan:
    cdef double now, replan_at, limit, duration
    cdef dict starts, claims
    cdef long long capacity, number
    cdef bint has_ceiling, counts_slots, _estimates
    cdef Finder _finder
    cdef Holdings _holdings
    cdef Closures _closures
    cdef Profile _profile
    cdef list _deferred, _withheld
    cdef Py_ssize_t _next_deferred

    @cython.locals(estimate=double)
    cdef void consider(self, job, double limit)
    cdef consider_until(self, double end)
    cdef Request preempting(self, Request request, victims, bint suspend)
    @cython.locals(choice=Request)
    cdef Request fitting_choice(self, Request request)
    cdef bint may_start(self, Request choice)
    cdef bint has_licenses(self, Request choice, double end)
    cdef bint is_under_ceiling(self, Claim claim)
    cdef Claim place_now(self, Request choice, order, bint booked)
    @cython.locals(choice=Request)
    cdef Claim place_in_any_way(self, Request request, order)
    @cython.locals(claim=Claim)
    cdef Claim due_claim(self, job)
    @cython.locals(choice=Request, best=Claim)
    cdef Claim earliest(self, Request request, double after, double before, bint licenses)
    cdef void add(self, job, Claim claim)
    @cython.locals(claim=Claim)
    cdef Claim remove(self, job)
    @cython.locals(claim=Claim)
    cdef void clear(self)
    cdef void defer(self, job, Request request, limit, window, licenses, without)
    @cython.locals(request=Request, limit=double, window=double, is_exact=bint)
    cdef bint book_deferred(self, double by)
    cdef void book_all_deferred(self)
    @cython.locals(profile=Profile)
    cdef Claim _earliest(self, Request choice, double after, double before, bint licenses)
    cdef bint _is_left(self, Profile profile, long long amount, double end, bint preempts)
    cdef Claim _charged(self, Claim claim)
