find_program(ESBUILD esbuild REQUIRED)
find_file(CHART_JS chart.mjs PATHS /usr/share/javascript/chart.js REQUIRED)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS src/*.js styles/*.css)

add_custom_command(
  OUTPUT dashboard.js dashboard.css report.js report.css
  COMMAND ${ESBUILD} dashboard=src/dashboard.js dashboard=styles/dashboard.css
          report=src/report.js report=styles/report.css
          --bundle --minify --target=es2022 --alias:chart.js=${CHART_JS} --log-level=warning
          --outdir=${CMAKE_CURRENT_BINARY_DIR}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${modules} ${CHART_JS}
  COMMENT "Bundling the dashboard and the HTML report"
  VERBATIM)

# Each file becomes a function of assets.h, in an object that only its users link.
add_library(tidemark_ui_web STATIC html_report.cpp)
set_target_properties(tidemark_ui_web PROPERTIES UNITY_BUILD OFF)
target_link_libraries(tidemark_ui_web PUBLIC tidemark_base)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(built ${CMAKE_CURRENT_BINARY_DIR})
foreach(asset ${here}/index.html ${here}/icon.svg
              ${built}/dashboard.js ${built}/dashboard.css ${built}/report.js ${built}/report.css)
  cmake_path(GET asset FILENAME name)
  string(MAKE_C_IDENTIFIER ${name} name)
  add_custom_command(
    OUTPUT ${name}.cpp
    COMMAND ${CMAKE_COMMAND} -Dasset=${asset} -Dname=${name} -P ${here}/embed.cmake
    DEPENDS ${asset} embed.cmake
    VERBATIM)
  target_sources(tidemark_ui_web PRIVATE ${name}.cpp)
endforeach()
