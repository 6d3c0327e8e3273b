find_package(SQLite3 REQUIRED)
add_library(tidemark_ledger STATIC database.cpp ledger.cpp)
target_link_libraries(tidemark_ledger PUBLIC tidemark_report PRIVATE SQLite::SQLite3)
