add_folder_library(tidemark_gateway_http PUBLIC tidemark_base tidemark_gateway_mcp tidemark_model
  tidemark_ui_web PRIVATE OpenSSL::Crypto)
file(READ openapi.json openapi)
configure_file(openapi.cpp.in openapi.cpp @ONLY)
target_sources(tidemark_gateway_http PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/openapi.cpp)
