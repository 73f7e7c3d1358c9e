# A toolchain file for Debian's cross compilers. Set EDGEWISE_TRIPLE; and, for the tests, EDGEWISE_CROSS_ROOT to a
# folder in which the target's packages of GoogleTest are unpacked. scripts/cross.sh is what uses it.

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES EDGEWISE_TRIPLE EDGEWISE_CROSS_ROOT)
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR "${EDGEWISE_TRIPLE}")
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_CXX_COMPILER ${EDGEWISE_TRIPLE}-g++)
# GCC notes at every use of a few standard containers that their 32-bit Arm ABI changed in 2017.
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)
list(APPEND CMAKE_PREFIX_PATH "${EDGEWISE_CROSS_ROOT}/usr")
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-${CMAKE_SYSTEM_PROCESSOR} -L /usr/${EDGEWISE_TRIPLE})
