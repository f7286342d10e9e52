# Finds the vendor libraries, and adds each op's vendor_<library>.cc for those that are there. BATCHLAS_VENDORS lists
# them: "cuda" is cuBLAS, cuSOLVER and cuSPARSE, "rocm" is rocSPARSE, and "lapack" is CBLAS with LAPACKE.

set(BATCHLAS_VENDORS)

function(batchlas_find_lapack)
  find_package(BLAS QUIET)
  if(BLAS_LIBRARIES MATCHES "libmkl_")
    set(prefix mkl_)
    set(BATCHLAS_VENDOR_DEFINITIONS_lapack BATCHLAS_MKL PARENT_SCOPE)
  else()
    # Some BLAS libraries have LAPACKE inside.
    find_library(BATCHLAS_LAPACKE_LIBRARY lapacke)
  endif()
  find_path(BATCHLAS_CBLAS_INCLUDE ${prefix}cblas.h HINTS ENV MKLROOT PATH_SUFFIXES openblas mkl include)
  find_path(BATCHLAS_LAPACKE_INCLUDE ${prefix}lapacke.h HINTS ENV MKLROOT PATH_SUFFIXES openblas lapacke mkl include)
  if(NOT BLAS_FOUND OR NOT BATCHLAS_CBLAS_INCLUDE OR NOT BATCHLAS_LAPACKE_INCLUDE)
    return()
  endif()
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_INCLUDES ${BATCHLAS_CBLAS_INCLUDE} ${BATCHLAS_LAPACKE_INCLUDE})
  set(CMAKE_REQUIRED_LIBRARIES ${BLAS_LIBRARIES})
  if(BATCHLAS_LAPACKE_LIBRARY)
    list(APPEND CMAKE_REQUIRED_LIBRARIES ${BATCHLAS_LAPACKE_LIBRARY})
  endif()
  include(CheckCXXSourceCompiles)
  check_cxx_source_compiles("
    #include <${prefix}cblas.h>
    #include <${prefix}lapacke.h>
    int main() { return cblas_ddot(0, nullptr, 1, nullptr, 1) + LAPACKE_dpotrf_work(0, 'L', 0, nullptr, 1); }
    " BATCHLAS_LAPACKE_LINKS)
  if(BATCHLAS_LAPACKE_LINKS)
    set(BATCHLAS_VENDOR_INCLUDES_lapack ${CMAKE_REQUIRED_INCLUDES} PARENT_SCOPE)
    set(BATCHLAS_VENDOR_LIBRARIES_lapack ${CMAKE_REQUIRED_LIBRARIES} PARENT_SCOPE)
  else()
    unset(BATCHLAS_LAPACKE_LINKS CACHE)
  endif()
endfunction()

# Adds files that use one of BATCHLAS_VENDORS to a target. Only those files get its include path, so
# every other object is the same in a vendor-free build.
function(batchlas_vendor_sources target vendor)
  target_sources(${target} PRIVATE ${ARGN})
  set(includes ${BATCHLAS_VENDOR_INCLUDES_${vendor}})
  list(REMOVE_ITEM includes ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})  # Naming /usr/include breaks <cstdlib>.
  set_property(SOURCE ${ARGN} TARGET_DIRECTORY ${target} APPEND PROPERTY INCLUDE_DIRECTORIES ${includes})
  set_property(SOURCE ${ARGN} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_DEFINITIONS
               ${BATCHLAS_VENDOR_DEFINITIONS_${vendor}})
  target_link_libraries(${target} PRIVATE ${BATCHLAS_VENDOR_LIBRARIES_${vendor}})
endfunction()

target_sources(batchlas_archive PRIVATE src/vendor/libraries.cc)
if(NOT BATCHLAS_ENABLE_VENDOR_BLAS)
  message(STATUS "BatchLAS: no vendor libraries, because BATCHLAS_ENABLE_VENDOR_BLAS is off")
  return()
endif()

batchlas_find_lapack()
if(BATCHLAS_VENDOR_LIBRARIES_lapack)
  list(APPEND BATCHLAS_VENDORS lapack)
  target_sources(batchlas_archive PRIVATE src/vendor/cpu_passes.cc)
  message(STATUS "BatchLAS: CBLAS and LAPACKE from ${BATCHLAS_VENDOR_LIBRARIES_lapack}")
else()
  message(STATUS "BatchLAS: no vendor routines on the CPU, because CBLAS and LAPACKE were not found")
endif()

if(BATCHLAS_GPU_BACKEND STREQUAL cuda)
  if(CUDA_cublas_LIBRARY AND CUDA_cusolver_LIBRARY AND CUDA_cusparse_LIBRARY AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND BATCHLAS_VENDORS cuda)
    batchlas_gpu_kernels(batchlas_archive src/vendor/gpu_passes.cc)
    target_sources(batchlas_archive PRIVATE src/vendor/side_queues.cc)
    set(BATCHLAS_VENDOR_INCLUDES_cuda ${CUDAToolkit_INCLUDE_DIRS})
    set(BATCHLAS_VENDOR_LIBRARIES_cuda ${CUDA_cublas_LIBRARY} ${CUDA_cusolver_LIBRARY} ${CUDA_cusparse_LIBRARY})
    message(STATUS "BatchLAS: cuBLAS, cuSOLVER and cuSPARSE from ${BATCHLAS_VENDOR_LIBRARIES_cuda}")
  else()
    message(STATUS "BatchLAS: no vendor routines on CUDA, because the libraries of CUDA 12.8 or later were not found")
  endif()
elseif(BATCHLAS_GPU_BACKEND STREQUAL hip)
  find_path(BATCHLAS_VENDOR_INCLUDES_rocm rocsparse/rocsparse.h HINTS ${BATCHLAS_KERNEL_PREFIX}/include)
  find_library(BATCHLAS_VENDOR_LIBRARIES_rocm rocsparse HINTS ${BATCHLAS_KERNEL_PREFIX}/lib)
  if(BATCHLAS_VENDOR_INCLUDES_rocm AND BATCHLAS_VENDOR_LIBRARIES_rocm)
    list(APPEND BATCHLAS_VENDORS rocm)
    set(BATCHLAS_VENDOR_DEFINITIONS_rocm __HIP_PLATFORM_AMD__)
    message(STATUS "BatchLAS: rocSPARSE from ${BATCHLAS_VENDOR_LIBRARIES_rocm}")
  else()
    message(STATUS "BatchLAS: no vendor routines on HIP, because rocSPARSE was not found")
  endif()
endif()

foreach(vendor IN LISTS BATCHLAS_VENDORS)
  file(GLOB files CONFIGURE_DEPENDS src/vendor/${vendor}*.cc src/ops/*/*/vendor_${vendor}*.cc)
  batchlas_vendor_sources(batchlas_archive ${vendor} ${files})
endforeach()
