cimport cython

from policies.queueing.line cimport Line
from policies.queueing.turns cimport Turns

cdef class Kind:
    cdef object name
    cdef long long claim
    cdef list durations
    cdef list lines

@cython.final
cdef class JobQueue:
    cdef object _order, _classify
    cdef bint _fixed
    cdef dict _places, _kind_named
    cdef Line _in_order
    cdef list _kinds
    cdef readonly list claims

    cpdef tuple entry(self, job, double now)
    cpdef tuple entry_of(self, job)
    cpdef first(self)
    @cython.locals(kind=Kind, line=Line, position=Py_ssize_t)
    cpdef void add(self, tuple entry)
    @cython.locals(kind=Kind, line=Line, position=Py_ssize_t)
    cpdef void remove(self, job)
    @cython.locals(kind=Kind, turns=Turns)
    cpdef Turns turns(self, double now, bint lines_in_order)
    @cython.locals(turns=Turns)
    cpdef Turns backfill_turns(self, planner, double now, order, bint lines_in_order)
    @cython.locals(kind=Kind, line=Line, slots=cython.longlong, until=double, duration=double, position=Py_ssize_t)
    cdef list _lines_within(self, list windows, double now, planner)
