file(GLOB sources CONFIGURE_DEPENDS *.cc)
target_sources(batchlas_tests PRIVATE ${sources} ${PROJECT_SOURCE_DIR}/tools/inspect/routes.cc)
set_property(SOURCE instruments_test.cc ${PROJECT_SOURCE_DIR}/tools/inspect/routes.cc TARGET_DIRECTORY batchlas_tests
             APPEND PROPERTY INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/tools)
