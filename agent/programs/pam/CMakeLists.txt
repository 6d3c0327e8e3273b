find_library(PAM pam REQUIRED)
add_folder_program(tidemark-pam tidemark_base ${PAM})
