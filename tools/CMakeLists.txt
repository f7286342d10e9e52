# The program `batchlas`. All but its command line is in batchlas_tools, which the tests link too.

find_package(CLI11 REQUIRED)
find_package(Eigen3 3.4 QUIET NO_MODULE)

file(GLOB sources CONFIGURE_DEPENDS *.cc bench/*.cc inspect/*.cc tune/*.cc)
list(FILTER sources EXCLUDE REGEX "/main.cc$")
add_library(batchlas_tools OBJECT ${sources} bench/peers/peers.cc bench/peers/chain.cc bench/peers/host_library.cc bench/peers/mkl.cc
            bench/peers/openblas.cc bench/peers/blasfeo.cc bench/peers/libxsmm.cc)
target_include_directories(batchlas_tools PUBLIC .)
target_compile_definitions(batchlas_tools PRIVATE
                           "BATCHLAS_COMPILER=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\"")
target_link_libraries(batchlas_tools PUBLIC batchlas_internal PRIVATE ${CMAKE_DL_LIBS})
if(cuda IN_LIST BATCHLAS_VENDORS)
  batchlas_vendor_sources(batchlas_tools cuda bench/peers/vendor_cuda.cc bench/peers/vendor_cuda_sparse.cc
                          bench/peers/vendor_cuda_krylov.cc bench/peers/vendor_cuda_loops.cc bench/peers/vendor_cuda_spectra.cc)
  target_link_libraries(batchlas_tools PRIVATE ${BATCHLAS_VENDOR_LIBRARIES_cuda})
endif()
# Only the peers' loops and the search for a thin table need speed; the rest compiles faster with less optimisation.
list(FILTER sources EXCLUDE REGEX "/(condense|knobs).cc$")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)

add_executable(batchlas_program main.cc)
set_target_properties(batchlas_program PROPERTIES OUTPUT_NAME batchlas INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(batchlas_program PRIVATE batchlas_tools batchlas_cases CLI11::CLI11)

if(Eigen3_FOUND)
  # A static library is linked last, so the program keeps no inline function from it that another object has too.
  add_library(batchlas_eigen STATIC bench/peers/eigen_float.cc bench/peers/eigen_double.cc)
  target_include_directories(batchlas_eigen PRIVATE . ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(batchlas_eigen PRIVATE Eigen3::Eigen)
  # Both C++20 and AVX-512 make Eigen much slower to compile.
  set_target_properties(batchlas_eigen PROPERTIES CXX_STANDARD 17)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_options(batchlas_eigen PRIVATE -march=x86-64-v3)
  endif()
  target_sources(batchlas_program PRIVATE bench/peers/eigen.cc)
  target_link_libraries(batchlas_program PRIVATE batchlas_eigen)
endif()

if(NOT SKBUILD)
  file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(batchlas_program PROPERTIES INSTALL_RPATH $ORIGIN/${libraries})
  install(TARGETS batchlas_program batchlas_internal)
endif()
