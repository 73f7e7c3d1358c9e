# A toolchain file for Debian's cross compilers. Set EDGEWISE_TRIPLE, and EDGEWISE_CROSS_ROOT to a folder in which the
# target's packages of fmt and GoogleTest are unpacked; scripts/test-isas does both.

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES EDGEWISE_TRIPLE EDGEWISE_CROSS_ROOT)
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR "${EDGEWISE_TRIPLE}")
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_CXX_COMPILER ${EDGEWISE_TRIPLE}-g++)
# GCC notes at every use of a few standard containers that their 32-bit Arm ABI changed in 2017.
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)
list(APPEND CMAKE_PREFIX_PATH "${EDGEWISE_CROSS_ROOT}/usr")
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-${CMAKE_SYSTEM_PROCESSOR} -L /usr/${EDGEWISE_TRIPLE})
