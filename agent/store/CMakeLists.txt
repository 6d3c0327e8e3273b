add_folder_library(tidemark_store PUBLIC tidemark_protocol)
add_subfolders()
