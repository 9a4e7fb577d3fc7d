cimport cython

cdef double inf


@cython.final
cdef class Part:
    cdef object allowed
    cdef int most, low, high, count
    cdef long long total, offers_seen, ready_seen
    cdef bint is_loaded, preempts
    cdef Part _preempting
    cdef double[::1] first, further, ready
    cdef int[::1] takes, when_empty, offers, offering, positions

    cdef Part preempting(self)
    cdef resize(self, long long node_count)
    cdef void set_offer(self, int node, int offer) noexcept


@cython.final
cdef class Request:
    cdef public object number, queue, series
    cdef public Part part
    cdef public list choices, required, licenses
    cdef public frozenset admitted_to
    cdef public long long claim
    cdef public int parts, wider, user
    cdef public bint by_tasks, contiguous, least_loaded, exclusive_user, any_gpu_type
    cdef public double opens
    cdef double dropped_limit
    cdef long long dropped_in_plan
    cdef Request _preempting

    @cython.locals(twin=Request)
    cpdef Request preempting(self)
    cpdef double next_opening(self, double time)


@cython.final
@cython.no_gc
cdef class Claim:
    cdef readonly Request request
    cdef readonly list nodes
    cdef list parts, gpus_by_type
    cdef long long slots, charge, marked_in
    cdef int victim_rows
    cdef readonly double start, end, limit_end
    cdef bint holds_licenses, whole_nodes, suspended
