find_package(Boost 1.81 REQUIRED)
add_folder_library(tidemark_base PUBLIC Boost::headers nlohmann_json::nlohmann_json tl::expected)
target_include_directories(tidemark_base PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/agent)
target_compile_definitions(tidemark_base PUBLIC SPDLOG_FMT_EXTERNAL TIDEMARK_VERSION="${PROJECT_VERSION}"
                           PRIVATE TIDEMARK_LIBEXEC="${CMAKE_INSTALL_LIBEXECDIR}/tidemark")
