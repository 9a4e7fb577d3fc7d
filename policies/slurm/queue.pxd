cimport cython

from policies.slurm.ranking cimport Ranking
from policies.slurm.records cimport Array, Owner, Record, Request, Scope


@cython.final
cdef class Queue:
    cdef object _tres, _request_class
    cdef Ranking _ranking
    cdef readonly dict records
    cdef dict _reservations, _requests, _arrays
    cdef list claims
    cdef Record _last
    cdef long _serial

    cpdef Record remove(self, job)
    cdef Array join_array(self, task)
    cdef void leave_array(self, Array array)
    cdef bint _may_join(self, job, Record last)
    cdef Record _add_records(
        self, job, list[Owner] owners, Array array, double submit, double eligible, double accrues_from
    )
    cdef void _move_up(self, Record record, gone)
    cdef void _retire(self, Record record)


cdef void _set_count(Record record, long count)
cdef bint _same(double one, double other)
