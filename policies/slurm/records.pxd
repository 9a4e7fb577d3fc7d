cimport cython

from policies.slurm.fair_share cimport Share, Usage


@cython.final
cdef class Scope:
    cdef readonly str name
    cdef readonly object settings, groups
    cdef readonly list within, overlapping
    cdef long records, stopped_in, tried_in, tried


@cython.final
cdef class Quota:
    cdef double maximum
    cdef long used_in, used


@cython.final
cdef class Tally:
    cdef readonly str whose, resource
    cdef public double maximum, held, used
    cdef public dict nodes
    cdef public bint counts_remaining, decays
    cdef public Usage usage


@cython.final
cdef class Rules:
    cdef readonly list enforced, counted


@cython.final
cdef class Rank:
    cdef readonly list preemptors
    cdef long unplaced


@cython.final
cdef class Owner:
    cdef readonly Scope partition
    cdef public str qos, preempt_mode
    cdef public Share share
    cdef public double usage_factor, partition_priority, qos_priority, association_priority
    cdef public double over_time, grace_time, exempt_time
    cdef public Rank rank
    cdef public Rules limits, submit_limits, accrue_limits
    cdef public list node_limits, quotas, pools
    cdef public bint counts_tres, no_reserve
    cdef public long long min_prio_reserve


@cython.final
cdef class Request:
    cdef long refused_in
    cdef double refused, refused_despite_preemption
    cdef list pools


cdef class Record


@cython.final
cdef class Array:
    cdef readonly str name
    cdef double submit
    cdef readonly double throttle
    cdef readonly long running
    cdef long index, members, tested_in, booked
    cdef Record last
    cdef Scope tested_scope
    cdef bint skipped


@cython.final
cdef class Record:
    cdef Scope scope
    cdef readonly Owner owner
    cdef Request request
    cdef readonly Array array
    cdef readonly Tally blocker
    cdef long count, claim, index, serial, booked_in, booked
    cdef double limit, least_limit, accrues_from, fixed_priority, submit, blocker_need
    cdef readonly double eligible
    cdef public double no_victims_until
    cdef readonly long long priority
    cdef long long precedence, nice
    cdef bint has_licenses, is_ranked
    cdef readonly object job, tasks
    cdef readonly list siblings
    cdef dict amounts


@cython.final
cdef class Attempt:
    cdef readonly object run
    cdef readonly Owner owner
    cdef Array array
    cdef readonly long long priority
    cdef dict amounts
    cdef double billed
    cdef list held
    cdef bint is_charged
    cdef public bint is_suspended, is_preempted
