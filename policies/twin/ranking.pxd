cimport cython


@cython.final
cdef class Tally:
    cdef public object name
    cdef public double jobs, cores, gpus, max_jobs, max_cores, max_gpus

    cpdef add(self, double jobs, double cores, double gpus)
    cpdef bint blocks(self, double cores, double gpus)


@cython.final
cdef class RecentUsage:
    cdef double rate, time, held, mean, idle, logarithm

    cdef advance(self, double now)


@cython.final
cdef class Line:
    cdef double claim, cores, gpus, offset, last_start, since, priority
    cdef Py_ssize_t index, place, booked
    cdef public long rules
    cdef list tallies
    cdef RecentUsage usage
    cdef object entries, job

    cdef point_at(self, position)
    @cython.locals(tally=Tally)
    cpdef Tally capped_by(self)


@cython.final
cdef class Ranking:
    cdef double age_weight, usage_weight, slots, window
    cdef bint ages_from_last_start, backfill
    cdef Py_ssize_t depth
    cdef public list lines
    cdef public long closed

    cpdef add(self, Line line, double since, job)
    @cython.locals(last=Line)
    cpdef remove(self, Line line, job)
    @cython.locals(tally=Tally)
    cpdef count(self, Line line, int change, double now)
    @cython.locals(line=Line)
    cpdef bint any_within(self, double free)
    @cython.locals(line=Line, candidates=list, fitting=list, moved=list, now=double, booked=Py_ssize_t)
    cpdef run_pass(self, system, double free)
    cdef bint is_open(self, Line line)
    @cython.locals(line=Line)
    cdef list ranked(self, double now)
    @cython.locals(since=double)
    cdef Line rank(self, Line line, double now)
    @cython.locals(line=Line, first=Line, place=Py_ssize_t, best=Py_ssize_t)
    cdef Line take_first(self, list lines)
