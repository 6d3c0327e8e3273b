find_package(CURL 7.85 REQUIRED)
add_folder_library(tidemark_gateway_notify PUBLIC tidemark_gateway_statsd
  PRIVATE CURL::libcurl OpenSSL::Crypto)
