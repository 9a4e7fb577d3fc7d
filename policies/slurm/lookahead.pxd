cimport cython

from policies.slurm.records cimport Attempt, Record


@cython.final
cdef class Lookahead:
    cdef object _planner, _planner_fits, _book_later, _preemptor, pool
    cdef double _window, _resolution, _max_tested, _max_slots, now, pool_limit
    cdef bint _books_licenses, _reclaims_licenses, is_planning, has_ended
    cdef long number, free, tested, _room_number, _at_once, _handed, _counted, _more_tests, _possible_tests
    cdef list _unprotected, _waiting, _booked
    cdef dict _suspended
    cdef set _boundaries

    cdef void begin(self, double now, bint is_planning)
    cdef void take_back_bookings(self)
    cdef void note_preemption(self)
    cdef void note_start(self)
    cdef double valid_until(self)
    cdef void leave_waiting(self, Record record)
    cdef bint has_room(self, Record record, double limit)
    cdef bint fits(self, job, double limit)
    cdef bint book_more(self)
    cdef bint _fits_without(self, Record record, double limit, pool)
    cdef bint _is_too_deep(self)
    cdef void _count_bookings(self)
    cdef double _rounded(self, double limit)
    cdef double _rounded_down(self, double time)
