# Compiled for its calls' sake: a policy is a Python class.
cdef object _WAITING, _HELD
