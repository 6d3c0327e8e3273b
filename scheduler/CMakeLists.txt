find_library(CCTZ cctz REQUIRED)

add_library(tidemark_scheduler STATIC cron_parser.cpp cron_search.cpp schedule.cpp timetable.cpp)
target_include_directories(tidemark_scheduler PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(tidemark_scheduler PUBLIC tl::expected PRIVATE ${CCTZ})
