cimport cython

from simulator.planning.nodes.containers cimport NodeLists
from simulator.planning.nodes.request cimport Claim, Part

cdef double inf
cdef int _RUN, _VICTIM, _BOOKING, _BLOCK


@cython.final
cdef class Levels:
    cdef readonly int node_count, rows, slot_rows
    cdef int first_type_row, type_rows
    cdef readonly double[::1] free, amounts
    cdef double[::1] totals, level, _walked, _of_victims
    cdef int[::1] planned, bookings, _down, _changed
    cdef NodeLists _steps
    cdef long long _changes
    cdef list _loaded

    cdef int offer(self, Part part, int node, int offer, bint as_asked)
    cdef double free_for(self, Part part, int node, int row)
    cdef int offer_now(self, Part part, int node)
    cdef int offer_between(self, Part part, int node, double start, double end, bint is_now, bint booked)
    cdef double first_room(self, Part part, int node, double after, double duration)
    cdef double next_step(self, int node, double time)
    cdef void update_offers(self, Part part)
    cdef void update_ready(self, Part part)
    @cython.locals(part=Part, node=int, parts=int)
    cdef int measure(self, Claim claim, int index)
    cpdef void hold(self, int node, double until, int victim_rows, int sign)
    cpdef void plan(self, int node, double start, double end, bint is_booking, int sign)
    cpdef void take_down(self, int node, int sign)
    cdef void _write(self, int node, double time, int cause, int direction, int low, int high, int sign)
    cdef inline void _note_change(self, int node) noexcept
    cdef inline int _walk_to(self, Part part, int node, double time, bint booked)
    cdef inline int _walk(self, Part part, int node, int at, double time, bint booked)
    cdef inline int _walked_offer(self, Part part, int node)
    cdef inline void _update_offer(self, Part part, int node) noexcept
    cdef double _ready(self, Part part, int node)
    @cython.locals(other=Part, allowed=bytes)
    cdef _load(self, Part part)
