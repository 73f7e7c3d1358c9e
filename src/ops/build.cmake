# These kernels also prepare weights at start-up and serve every backend, so their loops must be vectorised.
set_source_files_properties(ops/binary.cpp ops/convert.cpp ops/elements.cpp ops/strided.cpp ops/support_vectors.cpp
                            PROPERTIES COMPILE_OPTIONS "-ftree-vectorize;-fno-trapping-math")
