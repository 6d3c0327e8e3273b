find_library(CCTZ cctz REQUIRED)

add_folder_library(tidemark_scheduler)
target_include_directories(tidemark_scheduler PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(tidemark_scheduler PUBLIC tl::expected PRIVATE ${CCTZ})
