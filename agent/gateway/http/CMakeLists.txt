add_folder_library(tidemark_gateway_http PUBLIC tidemark_protocol tidemark_ui_web
  PRIVATE OpenSSL::Crypto)
