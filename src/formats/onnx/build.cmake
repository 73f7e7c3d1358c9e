# Protocol Buffers' wire format. Headers only.
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
target_include_directories(edgewise_internal SYSTEM INTERFACE "${PROTOZERO_INCLUDE_DIR}")
