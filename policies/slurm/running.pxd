cimport cython

from policies.slurm.limits cimport Limits
from policies.slurm.queue cimport Queue
from policies.slurm.records cimport Attempt, Owner, Record
from policies.slurm.timer cimport Timer


@cython.final
cdef class Running:
    cdef object _system, _tres, _preemptor
    cdef Queue _queue
    cdef Limits _limits
    cdef Timer _recalculation
    cdef double _kill_wait
    cdef dict _attempts
    cdef list overruns

    cpdef void start(self, run, Record record, Owner owner)
    cdef bint note_overruns(self, double now)
    cdef void _begin(self, Attempt attempt)
    cdef void _charge(self, Attempt attempt, double sign)
