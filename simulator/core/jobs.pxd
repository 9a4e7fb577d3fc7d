from simulator.core.attempts cimport Attempts

cimport cython

cdef double inf

cdef class Listeners:
    cdef public object on_submit, on_end
    cdef readonly list on_start, on_withdraw, on_release

@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Job:
    cdef object index, limit
    cdef Py_ssize_t row
    cdef readonly object view, state, run
    cdef public double finish_time, stop_time
    cdef double work, overhead, slack, boot
    cdef bint cut_at_limit, requeue
    cdef str stop_state

    cdef double end_time(self) noexcept

@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class End:
    cdef double time
    cdef Py_ssize_t row
    cdef Job job

    cdef bint stands(self)

cdef bint _before(End end, End other)

@cython.final
cdef class Jobs:
    cdef public double now
    cdef readonly Py_ssize_t unfinished, moves
    cdef readonly bytearray submitted
    cdef readonly dict live, waiting, held, running, suspended, outcomes, followers
    cdef list ends, stopped
    cdef readonly list led
    cdef readonly Attempts attempts
    cdef readonly object rejected, abandoned, planner, tracker
    cdef readonly Listeners listeners
    cdef public object estimate, sleep
    cdef bint _kill_at_limit

    @cython.locals(job=Job)
    cpdef Job add(self, view, double work)
    cpdef void discard(self, Job job)
    cpdef void submit(self, Job job)
    cpdef start(self, Job job, limit, nodes, int nice, bint extra, reason, queue)
    cpdef void stop_at(self, Job job, double time, double slack, str state, bint requeue)
    cpdef void expect_end(self, Job job)
    cdef void finish(self, Job job)
    cdef _begin_attempt(self, Job job, run, limit, reason)
    cdef void _give_back(self, run)
    cdef double _end_attempt(self, Job job, state)
    cpdef void stop(self, Job job, state, bint requeue, bint warned)
    @cython.locals(job=Job)
    cpdef void report_stopped(self)
    cpdef void hold(self, Job job, reason)
    cpdef void release(self, Job job)
    cpdef void reject(self, Job job, reason)
    cpdef void suspend(self, Job job)
    cpdef resume(self, Job job, reason)
    cdef void _record(self, Job job, ending)
    cdef void _move(self, Job job, state)
