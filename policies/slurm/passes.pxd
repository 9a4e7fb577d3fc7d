cimport cython

from policies.slurm.limits cimport Limits
from policies.slurm.lookahead cimport Lookahead
from policies.slurm.records cimport Array, Quota, Record, Scope


@cython.final
cdef class Passes:
    cdef object _system, _planner, _preemptor, _partitions
    cdef list _scopes
    cdef dict _crowded_out
    cdef Limits _limits
    cdef Lookahead _lookahead
    cdef double _partition_job_depth, _sched_max_job_start, _bf_max_job_test, _bf_max_job_start
    cdef double _bf_max_job_array_resv, _bf_min_age_reserve, _valid_until, _depth
    cdef bint _preempts, _reclaims_licenses, _assoc_limit_stop, _bf_one_resv_per_job, _bf_licenses, _grants_gap
    cdef bint preempted, _could_start, _at_node_limit
    cdef readonly Record starting
    cdef long starts

    cdef double main(self, list[Record] order, double now, double depth)
    cdef double backfill(self, list[Record] order, double now)
    cdef long _begin(self, double now, bint is_planning)
    cdef double _end(self, double valid_until)
    cdef bint _run_in_order(self, Record record)
    cdef bint _test(self, Record record)
    cdef void _book(self, Record record)
    cdef bint _is_due(self, Record record)
    cdef bint _try(self, Record record, double limit, str reason)
    cdef bint _preempt(self, Record record)
    cdef void _start(self, Record record, double limit, nodes, str reason)
    cdef double _grant(self, Record record)
    cdef void _block(self, Record record)
    cdef bint _waits_for_reservation(self, Record record)
    cdef bint _may_reserve(self, Record record)
    cdef bint _gets_booking(self, Record record)
    cdef bint _lacks_licenses(self, Record record)
    cdef bint _take_quotas(self, Record record)
    cdef bint _within_partition_depth(self, Scope scope, long jobs)
    cdef bint _any_scope_is_open(self)


cdef void _skip_array(Record record)
