# HIP and SYCL. Their compilers build only the files that hold kernels, and the project's C++ compiler builds and links
# the rest, so those objects are the same as in any other build.

set(kernel_flags -std=c++20 -O2 -fPIC -fno-math-errno -fno-strict-aliasing -Wall -Wno-pass-failed -Wno-cuda-compat
                 -Wno-bitwise-instead-of-logical)
set(links_device_code OFF)
set(BATCHLAS_KERNEL_FLAGS "" CACHE STRING "Further flags for the HIP or SYCL compiler, such as its targets")

if(BATCHLAS_GPU_BACKEND STREQUAL hip)
  find_program(BATCHLAS_KERNEL_COMPILER hipcc HINTS /opt/rocm/bin REQUIRED)
  set(CMAKE_HIP_ARCHITECTURES gfx90a CACHE STRING "AMD architectures")
  list(TRANSFORM CMAKE_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE architectures)
  list(APPEND kernel_flags ${architectures} -x hip)
  set(runtime amdhip64)
else()
  if(CMAKE_CXX_COMPILER MATCHES "(icpx|acpp)$")
    set(BATCHLAS_KERNEL_COMPILER ${CMAKE_CXX_COMPILER} CACHE FILEPATH "")
  endif()
  find_program(BATCHLAS_KERNEL_COMPILER NAMES icpx acpp REQUIRED)
  set(BATCHLAS_SYCL_WIDTH 32 CACHE STRING "The sub-group size that SYCL kernels require: 32 or 64")
  option(BATCHLAS_SYCL_NARROW "Require sub-groups of 16 in the kernels that allow it" OFF)
  if(NOT BATCHLAS_SYCL_WIDTH MATCHES "^(32|64)$")
    message(FATAL_ERROR "BATCHLAS_SYCL_WIDTH is '${BATCHLAS_SYCL_WIDTH}'; it must be 32 or 64")
  endif()
  list(APPEND kernel_flags -DBATCHLAS_SYCL_WIDTH=${BATCHLAS_SYCL_WIDTH})
  if(BATCHLAS_SYCL_NARROW)
    list(APPEND kernel_flags -DBATCHLAS_SYCL_NARROW)
  endif()
  if(BATCHLAS_KERNEL_COMPILER MATCHES "acpp$")
    # Without instant submission, a launch waits for a thread of AdaptiveCpp's. The host device is never used.
    list(APPEND kernel_flags -O3 -DACPP_ALLOW_INSTANT_SUBMISSION=1 -U__ACPP_ENABLE_OMPHOST_TARGET__)
    set(runtime acpp-rt)
    if("${BATCHLAS_KERNEL_FLAGS} $ENV{ACPP_TARGETS}" MATCHES "cuda:")
      # A thread's arrays stay in registers only if every call is inlined and every marked loop unrolled.
      list(APPEND kernel_flags -fgpu-inline-threshold=100000 -mllvm -pragma-unroll-threshold=1000000
                               -Wno-unknown-cuda-version)
      find_package(CUDAToolkit REQUIRED)
      set(BATCHLAS_KERNEL_LIBRARIES ${CUDA_cudart_LIBRARY})
    endif()
  else()
    cmake_path(REPLACE_FILENAME BATCHLAS_KERNEL_COMPILER sycl-ls OUTPUT_VARIABLE lister)
    execute_process(COMMAND ${lister} OUTPUT_VARIABLE devices ERROR_QUIET)
    if(devices MATCHES ":cpu" AND NOT devices MATCHES ":gpu")
      set(has_only_a_cpu ON)
    endif()
    # DPC++ defaults to fast floating point. Its device code is linked apart, and compiled a kernel at a time on first use.
    set(sycl_flags -fsycl -fp-model=precise -fsycl-device-code-split=per_kernel)
    if(BATCHLAS_KERNEL_COMPILER MATCHES "icpx$")
      list(APPEND sycl_flags -no-intel-lib)
    else()
      list(TRANSFORM sycl_flags REPLACE "^-fp-model" -ffp-model)
    endif()
    list(APPEND kernel_flags ${sycl_flags} -Xarch_host -O1)
    set(links_device_code ON)
    set(runtime sycl)
  endif()
  option(BATCHLAS_SYCL_CPU "Build for SYCL's CPU device, as a test, instead of for GPUs" ${has_only_a_cpu})
  if(BATCHLAS_SYCL_CPU)
    # DPC++'s CPU device takes minutes to optimise a kernel, and may then ignore the required sub-group size.
    list(APPEND kernel_flags -O0 -DBATCHLAS_SYCL_CPU)
    message(STATUS "BatchLAS: unoptimised SYCL kernels for the CPU device; set BATCHLAS_SYCL_CPU=OFF for GPUs")
  endif()
endif()

separate_arguments(further_flags NATIVE_COMMAND "${BATCHLAS_KERNEL_FLAGS}")
find_program(compiler_file ${BATCHLAS_KERNEL_COMPILER} NO_CACHE REQUIRED)
cmake_path(GET compiler_file PARENT_PATH BATCHLAS_KERNEL_PREFIX)
cmake_path(GET BATCHLAS_KERNEL_PREFIX PARENT_PATH BATCHLAS_KERNEL_PREFIX)
find_library(BATCHLAS_KERNEL_RUNTIME ${runtime} HINTS ${BATCHLAS_KERNEL_PREFIX}/lib REQUIRED)
message(STATUS "BatchLAS: kernels by ${BATCHLAS_KERNEL_COMPILER}, over ${BATCHLAS_KERNEL_RUNTIME}")

# An installed library keeps the folders of its dependencies, but CMake drops those inside the source or build tree.
cmake_path(GET BATCHLAS_KERNEL_RUNTIME PARENT_PATH BATCHLAS_KERNEL_RPATH)
list(REMOVE_ITEM BATCHLAS_KERNEL_RPATH ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})

function(batchlas_compile_kernels target)
  set(includes "$<REMOVE_DUPLICATES:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>>")
  set(includes "$<FILTER:${includes},EXCLUDE,^(/usr/include)?$>")
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
    string(REPLACE / _ object ${name})
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${object})
    set(objects ${object}.o)
    set(link)
    string(MD5 number ${name})
    string(SUBSTRING ${number} 0 12 number)
    if(links_device_code)
      list(APPEND objects ${object}.device.o)
      set(link COMMAND ${BATCHLAS_KERNEL_COMPILER} ${sycl_flags} ${further_flags} -fPIC -fsycl-link ${object}.o
                       -o ${object}.device.o)
    endif()
    add_custom_command(
      OUTPUT ${objects}
      COMMAND ${BATCHLAS_KERNEL_COMPILER} ${kernel_flags} ${further_flags} "-I$<JOIN:${includes},;-I>"
              -DBATCHLAS_SYCL_FILE=0x${number} -MD -MF ${object}.d -c ${source} -o ${object}.o
      ${link}
      DEPENDS ${source}
      DEPFILE ${object}.d
      COMMENT "Building kernels ${name}"
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${objects})
  endforeach()
  target_link_libraries(${target} PRIVATE ${BATCHLAS_KERNEL_RUNTIME} ${BATCHLAS_KERNEL_LIBRARIES})
endfunction()
