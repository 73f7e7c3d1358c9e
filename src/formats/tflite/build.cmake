# FlexBuffers, for the options of custom operators. Headers only.
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flexbuffers.h REQUIRED)
target_include_directories(edgewise_internal SYSTEM INTERFACE "${FLATBUFFERS_INCLUDE_DIR}")
