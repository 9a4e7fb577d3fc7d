cimport cython

from policies.slurm.records cimport Attempt, Owner, Record, Tally


@cython.final
cdef class Limits:
    cdef list _budgets
    cdef dict _timed
    cdef readonly list exhausted

    cpdef bint reached(self, Record record)
    cdef void hold(self, Attempt attempt, double now)
    cdef void release(self, Attempt attempt)
    cdef void charge(self, Attempt attempt, double sign, double now, double recalculated)
    cdef bint vary(self)
    cdef bint may_kill(self)


cdef double _need(Tally tally, Owner owner, dict amounts, double seconds)
