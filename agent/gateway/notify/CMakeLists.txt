find_package(CURL 7.85 REQUIRED)
add_folder_library(tidemark_gateway_notify PUBLIC tidemark_config_text tidemark_gateway_statsd
  tidemark_protocol PRIVATE CURL::libcurl OpenSSL::Crypto)
