cimport cython


@cython.locals(
    rows=cython.float[:, ::1], place=Py_ssize_t, now=double, free=double, slots=double, hour=double, wait=double,
    limit=double, cores=double,
)
cpdef job_features(jobs, system, actions)
