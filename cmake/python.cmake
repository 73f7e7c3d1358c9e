# The Python that the extension is built for: this machine's, or for a wheel that runs elsewhere, only its headers.

set(EDGEWISE_PYTHON_HEADERS "" CACHE STRING "For another Python: the folders with its Python.h and NumPy's headers")
set(EDGEWISE_PYTHON_VERSION "" CACHE STRING "Its version. From 3.12, the extension uses the stable ABI")
set(EDGEWISE_PYTHON_SOABI "" CACHE STRING "Its name for its extensions, such as cpython-311-aarch64-linux-gnu")
set(EDGEWISE_PYTHON_LIBRARY "" CACHE FILEPATH "On Windows, its import library")

if(NOT EDGEWISE_PYTHON_HEADERS)
  find_package(Python 3.10 COMPONENTS Interpreter Development.Module NumPy OPTIONAL_COMPONENTS ${SKBUILD_SABI_COMPONENT})
  return()
endif()

# FindPython would insist on running it. These are the results of FindPython that nanobind reads.
find_package(Python REQUIRED COMPONENTS Interpreter)
foreach(target Python::Module Python::SABIModule Python::NumPy)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${EDGEWISE_PYTHON_HEADERS})
  target_link_libraries(${target} INTERFACE ${EDGEWISE_PYTHON_LIBRARY})
endforeach()
set(Python_INCLUDE_DIRS ${EDGEWISE_PYTHON_HEADERS})
set(Python_VERSION ${EDGEWISE_PYTHON_VERSION})
set(SKBUILD_SOABI ${EDGEWISE_PYTHON_SOABI})
if(WIN32)
  set(SKBUILD_SOSABI "")
else()
  set(SKBUILD_SOSABI abi3)
endif()
