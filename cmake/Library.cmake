# The library's targets, and batchlas_op(), which adds an op's folder to them.

# pip's build environment has a copy of fmt, for a system that has none.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /cmeel.prefix OUTPUT_VARIABLE packaged)
find_package(fmt REQUIRED PATHS ${packaged})
if(fmt_VERSION VERSION_GREATER_EQUAL 12.2)
  target_compile_definitions(fmt::fmt INTERFACE FMT_DEPRECATED_HEAVY_CORE)  # Else <fmt/core.h> has no fmt::format.
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)

set(generated ${PROJECT_BINARY_DIR}/generated)

# All of the code, compiled once.
add_library(batchlas_archive STATIC)
set(public_includes ${PROJECT_SOURCE_DIR}/include ${generated}/include)
target_include_directories(batchlas_archive PRIVATE src ${public_includes})
target_link_libraries(batchlas_archive PRIVATE fmt::fmt OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
# Parsing these is half of the time of most host files.
set(common_headers <algorithm> <array> <complex> <functional> <map> <memory> <optional> <span> <string> <vector>)
target_precompile_headers(batchlas_archive PRIVATE ${common_headers} <fmt/core.h>)

# It is linked twice. `batchlas` exports the public interface alone. `batchlas_internal` exports everything, for the
# program, the tests and the bindings, and promises nothing from one version to the next.
file(CONFIGURE OUTPUT ${generated}/empty.cc CONTENT "// CMake wants a source in each library.\n")
foreach(library IN ITEMS batchlas batchlas_internal)
  add_library(${library} SHARED ${generated}/empty.cc)
  target_compile_features(${library} PUBLIC cxx_std_20)
  target_include_directories(${library} PUBLIC "$<BUILD_INTERFACE:${public_includes}>")
  target_link_libraries(${library} PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,batchlas_archive>)
  # The CPU's helper threads never end, so their code must not be unloaded.
  target_link_options(${library} PRIVATE LINKER:--exclude-libs,libcudart_static.a LINKER:-z,nodelete)
  set_target_properties(${library} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  set_property(TARGET ${library} APPEND PROPERTY INSTALL_RPATH ${BATCHLAS_KERNEL_RPATH})
endforeach()

add_library(BatchLAS::batchlas ALIAS batchlas)
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_target_properties(batchlas PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                          LINK_DEPENDS ${exports})
target_link_options(batchlas PRIVATE LINKER:--version-script,${exports})

set_target_properties(batchlas_internal PROPERTIES OUTPUT_NAME batchlas_internal-${PROJECT_VERSION})
target_include_directories(batchlas_internal INTERFACE src)
target_link_libraries(batchlas_internal INTERFACE fmt::fmt)

file(GLOB_RECURSE functions CONFIGURE_DEPENDS src/linalg/*.cc)
file(GLOB_RECURSE function_gpu_kernels CONFIGURE_DEPENDS src/linalg/gpu*.cc)
file(GLOB_RECURSE function_cpu_kernels CONFIGURE_DEPENDS src/linalg/cpu*.cc)
list(REMOVE_ITEM functions ${function_gpu_kernels} ${function_cpu_kernels})
file(GLOB sources CONFIGURE_DEPENDS src/runtime/*.cc src/select/*.cc src/descriptions/*.cc src/simd/*.cc src/verify/*.cc src/matrix/*.cc
     src/passes/run.cc src/passes/run_diagnosis.cc)
file(GLOB simd_routines CONFIGURE_DEPENDS src/simd/cpu_*.cc)
list(REMOVE_ITEM sources ${simd_routines})
list(FILTER sources EXCLUDE REGEX "/driver_(cuda|hip|streams|sycl|emulator|none)[^/]*$")
file(GLOB driver CONFIGURE_DEPENDS src/runtime/driver_${BATCHLAS_GPU_BACKEND}*.cc)
if(BATCHLAS_GPU_BACKEND MATCHES "cuda|hip")
  list(APPEND driver src/runtime/driver_streams.cc)
endif()
target_sources(batchlas_archive PRIVATE ${sources} ${functions})
if(BATCHLAS_GPU_BACKEND STREQUAL sycl)
  batchlas_gpu_kernels(batchlas_archive ${driver})
else()
  target_sources(batchlas_archive PRIVATE ${driver})
endif()
batchlas_gpu_kernels(batchlas_archive src/passes/gpu.cc src/passes/gpu_derivatives.cc src/passes/gpu_diagnosis.cc
                     src/passes/gpu_move.cc src/c/gpu.cc ${function_gpu_kernels})
if(BATCHLAS_GPU_BACKEND STREQUAL cuda)
  set_source_files_properties(${driver} PROPERTIES INCLUDE_DIRECTORIES "${CUDAToolkit_INCLUDE_DIRS}")
  string(REGEX MATCHALL "[0-9]+" architectures "${CMAKE_CUDA_ARCHITECTURES}")
  list(SORT architectures COMPARE NATURAL)
  list(APPEND architectures 0)  # For a word such as "all".
  list(GET architectures 0 least)
  set_source_files_properties(src/runtime/driver_cuda.cc PROPERTIES COMPILE_DEFINITIONS BATCHLAS_LEAST_ARCHITECTURE=${least})
elseif(BATCHLAS_GPU_BACKEND STREQUAL hip)
  set(hip_includes ${BATCHLAS_KERNEL_PREFIX}/include)
  list(REMOVE_ITEM hip_includes ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
  set_source_files_properties(${driver} PROPERTIES INCLUDE_DIRECTORIES "${hip_includes}"
                              COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__)
elseif(BATCHLAS_GPU_BACKEND STREQUAL emulator)
  target_link_libraries(batchlas_archive PRIVATE $<TARGET_FILE:Boost::context>)
endif()

# CPU kernels are compiled once for each instruction set in simd/cpu.hh.
set(isas Baseline)
# GCC's further copies of loops and functions take a fifth of its time, and kernels shape their own loops.
set(lean_loops -fno-split-loops -fno-ipa-cp-clone -fno-gcse-after-reload --param=vect-epilogues-nomask=0
               --param=ggc-min-heapsize=524288)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND isas Avx2 Avx512)
  set(flags_Baseline $<$<CONFIG:Release>:-O2> -ftree-vectorize)  # SSE2 is only a fallback.
  set(flags_Avx2 -march=x86-64-v3)
  set(flags_Avx512 -march=x86-64-v4)
  if(BATCHLAS_NATIVE)
    include(CheckCXXSourceRuns)
    foreach(isa IN ITEMS Avx2 Avx512)
      string(REPLACE -march= "" level ${flags_${isa}})
      check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"${level}\"); }" BATCHLAS_RUNS_${isa})
      if(NOT BATCHLAS_RUNS_${isa})
        list(REMOVE_ITEM isas ${isa})
      endif()
    endforeach()
    list(GET isas -1 isas)
    set(only_isa BATCHLAS_ONLY_ISA=${isas})
    target_compile_definitions(batchlas_archive PRIVATE ${only_isa})
  endif()
endif()
# With registers allocated loop by loop, GCC spills in the innermost loop of the complex products.
set_source_files_properties(src/ops/blas/gemm/cpu.cc src/simd/cpu_slab.cc
                            PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fira-region=one>)
foreach(isa IN LISTS isas)
  add_library(batchlas_cpu_${isa} OBJECT src/passes/cpu.cc src/passes/cpu_move.cc src/passes/cpu_spectra.cc
              ${simd_routines} ${function_cpu_kernels})
  target_include_directories(batchlas_cpu_${isa} PRIVATE include src)
  target_compile_definitions(batchlas_cpu_${isa} PRIVATE BATCHLAS_ISA=${isa} ${only_isa})
  target_compile_options(batchlas_cpu_${isa} PRIVATE $<$<CONFIG:Release>:-O3> ${flags_${isa}}
                         "$<$<CXX_COMPILER_ID:GNU>:${lean_loops}>")
  target_link_libraries(batchlas_cpu_${isa} PRIVATE OpenMP::OpenMP_CXX)
  if(isa MATCHES Avx)
    target_precompile_headers(batchlas_cpu_${isa} PRIVATE <immintrin.h>)
  endif()
  target_sources(batchlas_archive PRIVATE $<TARGET_OBJECTS:batchlas_cpu_${isa}>)
endforeach()

# The name by which the dynamic linker knows a shared library.
function(batchlas_soname library result)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "SONAME +([^\n]+)" _ "${headers}")
  set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
endfunction()

# Adds src/ops/<path>, where the path is <subject>/<op>. A folder that holds several ops lists them after its path.
function(batchlas_op path)
  set(folder ${PROJECT_SOURCE_DIR}/src/ops/${path})
  set(ops ${ARGN})
  if(NOT ops)
    cmake_path(GET path FILENAME ops)
  endif()
  file(GLOB gpu CONFIGURE_DEPENDS ${folder}/gpu*.cc)
  file(GLOB cpu CONFIGURE_DEPENDS ${folder}/cpu*.cc)
  file(GLOB host CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER host EXCLUDE REGEX "/(gpu|cpu|vendor|case)[^/]*$")
  target_sources(batchlas_archive PRIVATE ${host})
  batchlas_gpu_kernels(batchlas_archive ${gpu})
  foreach(isa IN LISTS isas)
    target_sources(batchlas_cpu_${isa} PRIVATE ${cpu})
  endforeach()
  set(BATCHLAS_OPS ${BATCHLAS_OPS} ${ops} PARENT_SCOPE)
endfunction()

# Generates what depends on the whole list of ops.
function(batchlas_finish_library)
  list(TRANSFORM BATCHLAS_OPS REPLACE ".+" "#include \"batchlas/ops/\\0.hh\"" OUTPUT_VARIABLE includes)
  list(JOIN includes "\n" includes)
  configure_file(cmake/ops.hh.in ${generated}/include/batchlas/ops.hh @ONLY)
  configure_file(cmake/version.hh.in ${generated}/include/batchlas/version.hh @ONLY)

  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tuned/*.txt)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(file IN LISTS files)
    cmake_path(GET file FILENAME name)
    file(READ ${file} text)
    string(APPEND tables "      {\"${name}\", R\"table(${text})table\"},\n")
  endforeach()
  configure_file(cmake/tables.cc.in ${generated}/tables.cc @ONLY)
  target_sources(batchlas_archive PRIVATE ${generated}/tables.cc)
endfunction()
