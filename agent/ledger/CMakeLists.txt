find_package(SQLite3 3.35 REQUIRED)
add_folder_library(tidemark_ledger)
target_link_libraries(tidemark_ledger PUBLIC tidemark_report PRIVATE SQLite::SQLite3)
