"""The counting core: loops over integer codes, in the subset of Python that numba compiles."""
