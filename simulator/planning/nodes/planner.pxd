cimport cython

from simulator.planning.nodes.closures cimport Closures
from simulator.planning.nodes.finder cimport Finder
from simulator.planning.nodes.holdings cimport Holdings
from simulator.planning.nodes.levels cimport Levels
from simulator.planning.nodes.plan cimport Plan
from simulator.planning.nodes.request cimport Claim, Request
from simulator.planning.profile cimport Profile

cdef double inf
cdef Py_ssize_t _MAX_CLAIMS_TO_WALK, _MAX_JOBS_REMEMBERED


@cython.final
cdef class NodePlanner:
    cdef public object plans_nodes, gate
    cdef object _cluster, _catalogue, _blocks, _reasons
    cdef bint _nodes_are_shared
    cdef list _names
    cdef dict _requests, _nodes_of_queue
    cdef Profile _profile
    cdef Levels _levels
    cdef Closures _closures
    cdef Finder _finder
    cdef Holdings _holdings
    cdef Plan _plan

    @cython.locals(granted=double, fits=bint)
    cpdef fits(self, job, limit=*)
    @cython.locals(claim=Claim)
    cpdef take(self, job, row, double limit, nodes, nice, extra)
    @cython.locals(claim=Claim)
    cpdef give_back(self, run)
    @cython.locals(claim=Claim)
    cpdef expect(self, run, double until)
    @cython.locals(claim=Claim)
    cpdef suspend(self, run)
    @cython.locals(claim=Claim, needed=Claim)
    cpdef can_resume(self, run)
    @cython.locals(claim=Claim)
    cpdef resume(self, run, row, double limit)
    @cython.locals(request=Request)
    cdef inline Request _request(self, job)
    cdef inline bint _fits(self, job, Request request, double limit)
    cdef bint _fits_as_booked(self, job, Request request, double limit)
    @cython.locals(choice=Request, claim=Claim)
    cdef Claim _place(self, job, Request request, order)
    cdef Claim _within_ceiling(self, Claim claim, order)
    cdef _start(self, job, Claim claim, row, nice, extra)
    cdef _release(self, Claim claim)
