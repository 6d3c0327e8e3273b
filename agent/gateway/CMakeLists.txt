file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tidemark-gateway ${sources})
target_link_libraries(tidemark-gateway PRIVATE tidemark_alerts tidemark_http_server tidemark_process)
install(TARGETS tidemark-gateway DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/tidemark)
