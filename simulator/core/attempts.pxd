cdef class Attempts:
    cdef readonly list starts, ends, opportunistic
    cdef readonly dict endings, queues

    cdef void add(self, job, double start, limit, run, reason)
