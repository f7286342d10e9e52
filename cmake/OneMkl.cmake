# Builds libbatchlas_onemkl.so with DPC++, if oneMKL's SYCL libraries are there, and adds "onemkl" to BATCHLAS_VENDORS.

set(hints HINTS ENV MKLROOT ${BATCHLAS_KERNEL_PREFIX})
find_path(BATCHLAS_ONEMKL_INCLUDE oneapi/mkl/lapack.hpp ${hints} PATH_SUFFIXES include)
# Intel's Python packages have the libraries only under the names with a version.
find_library(BATCHLAS_ONEMKL_LAPACK NAMES mkl_sycl_lapack libmkl_sycl_lapack.so.5 ${hints} PATH_SUFFIXES lib)
if(NOT BATCHLAS_ONEMKL_INCLUDE OR NOT BATCHLAS_ONEMKL_LAPACK)
  message(STATUS "BatchLAS: no vendor routines on SYCL, because oneMKL was not found; MKLROOT names its folder")
  return()
endif()
cmake_path(GET BATCHLAS_ONEMKL_LAPACK PARENT_PATH folder)
set(libraries)
foreach(part IN ITEMS sycl_lapack sycl_blas intel_ilp64 sequential core)
  file(GLOB versions ${folder}/libmkl_${part}.so.*)
  list(APPEND libraries ${versions})
endforeach()

set(module ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libbatchlas_onemkl.so)
add_custom_command(
  OUTPUT ${module}
  COMMAND ${BATCHLAS_KERNEL_COMPILER} -std=c++20 -O1 -Wall -fPIC -shared ${sycl_flags} ${further_flags} -DMKL_ILP64
          -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src -isystem ${BATCHLAS_ONEMKL_INCLUDE}
          -MD -MF ${PROJECT_BINARY_DIR}/onemkl_module.d ${PROJECT_SOURCE_DIR}/src/vendor/onemkl_module.cc -o ${module}
          -Wl,--no-as-needed ${libraries} -Wl,-rpath,${folder}:${BATCHLAS_KERNEL_PREFIX}/lib
  DEPENDS src/vendor/onemkl_module.cc
  DEPFILE ${PROJECT_BINARY_DIR}/onemkl_module.d
  COMMENT "Building the module of oneMKL"
  VERBATIM)
add_custom_target(batchlas_onemkl DEPENDS ${module})
foreach(library IN ITEMS batchlas batchlas_internal)
  add_dependencies(${library} batchlas_onemkl)
  set_property(TARGET ${library} APPEND PROPERTY BUILD_RPATH $ORIGIN)
  set_property(TARGET ${library} APPEND PROPERTY INSTALL_RPATH $ORIGIN)
endforeach()
if(SKBUILD)
  install(PROGRAMS ${module} DESTINATION batchlas COMPONENT python)
else()
  include(GNUInstallDirs)
  install(PROGRAMS ${module} TYPE LIB)
endif()

list(APPEND BATCHLAS_VENDORS onemkl)
message(STATUS "BatchLAS: oneMKL from ${folder}")
