add_folder_library(tidemark_base)
target_include_directories(tidemark_base PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/agent)
target_compile_definitions(tidemark_base PUBLIC SPDLOG_FMT_EXTERNAL
                           PRIVATE TIDEMARK_LIBEXEC="${CMAKE_INSTALL_LIBEXECDIR}/tidemark")
target_link_libraries(tidemark_base PUBLIC tl::expected)
