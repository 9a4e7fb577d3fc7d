cimport cython

from policies.slurm.fair_share cimport FairShare
from policies.slurm.records cimport Rank, Record
from policies.slurm.timer cimport Timer


@cython.final
cdef class Ranking:
    cdef object _tres
    cdef FairShare _fair_share
    cdef Timer recalculation
    cdef double _nodes, _cores, _age_weight, _share_weight, _size_weight, _max_age, _ranked_at, _last_submit
    cdef bint _favor_small, _size_per_minute, _weighs_tres, _basic, _varies, _tier_first, _qos_preempts
    cdef bint _priority_matters, any_niced
    cdef list _sorted, _order, _new, _emptied
    cdef long _ranked_users, _last_index, reorderings

    cdef void add(self, Record record)
    cdef void remove(self, Record record)
    cdef void move_up(self, Record record, long index)
    cpdef list[Record] ranked(self, double now)
    cdef double next_change(self, double now)
    cdef void _number(self, Record record)
    cdef double _size(self, Record record)
    cdef void _recalculate(self, double time)
    cdef long long _priority(self, Record record, double time)
    cdef Py_ssize_t _place(self, Record record)


cdef bint _precedes(Record one, Record other)
cdef bint _sort(list[Record] records, Py_ssize_t low, Py_ssize_t high)
cdef list[Record] _behind_preemptors(list[Record] records)
cdef list[Record] _place_unless_preemptible(list[Record] records, list[Record] order)
