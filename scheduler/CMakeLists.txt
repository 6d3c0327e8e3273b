find_library(CCTZ cctz REQUIRED)
find_package(Threads REQUIRED)

add_folder_library(tidemark_scheduler)
target_compile_features(tidemark_scheduler PUBLIC cxx_std_20)
target_include_directories(tidemark_scheduler PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(tidemark_scheduler PUBLIC tl::expected Threads::Threads
                      PRIVATE ${CCTZ} $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
set_target_properties(tidemark_scheduler PROPERTIES EXPORT_NAME scheduler POSITION_INDEPENDENT_CODE ON)
target_compile_options(tidemark_scheduler PRIVATE -fno-semantic-interposition)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tidemark)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(tidemark-config-version.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS tidemark_scheduler EXPORT tidemark-targets COMPONENT library
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ../include/tidemark TYPE INCLUDE COMPONENT library PATTERN bpf_records.h EXCLUDE)
install(EXPORT tidemark-targets NAMESPACE tidemark:: DESTINATION ${package_folder} COMPONENT library)
install(FILES tidemark-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/tidemark-config-version.cmake
        DESTINATION ${package_folder} COMPONENT library)
