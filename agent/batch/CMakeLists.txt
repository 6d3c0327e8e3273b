add_folder_library(tidemark_batch PUBLIC tidemark_exec)
add_subfolders()
