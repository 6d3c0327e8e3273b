find_package(SQLite3 3.35 REQUIRED)
add_folder_library(tidemark_store_ledger PUBLIC tidemark_config
  tidemark_store PRIVATE SQLite::SQLite3)
