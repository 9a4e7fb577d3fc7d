cdef class PlannerView:
    cdef object _planner
    cdef dict __dict__
