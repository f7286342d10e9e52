# batchlas_cases: every op's case.cc, for the tools and the tests. Cases register themselves, so nothing refers to
# their objects, and the whole archive must be linked.

file(GLOB sources CONFIGURE_DEPENDS src/cases/*.cc src/ops/*/*/case.cc)

add_library(batchlas_case_archive STATIC EXCLUDE_FROM_ALL ${sources})
target_link_libraries(batchlas_case_archive PRIVATE batchlas_internal)
target_precompile_headers(batchlas_case_archive PRIVATE ${common_headers})

add_library(batchlas_cases INTERFACE)
target_link_libraries(batchlas_cases INTERFACE $<LINK_LIBRARY:WHOLE_ARCHIVE,batchlas_case_archive> batchlas_internal)
