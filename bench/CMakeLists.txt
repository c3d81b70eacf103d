add_executable(measure programs/measure.c)
