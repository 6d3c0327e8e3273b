cmake_minimum_required(VERSION 3.25)
project(tidemark VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Exact CPU time and peak memory of whole process trees")

set(TIDEMARK_SANITIZE "" CACHE STRING "A list for -fsanitize. The program then links dynamically")
option(TIDEMARK_TESTS "Build the tests" ON)
option(TIDEMARK_FUZZ "Build the fuzzer, which needs clang and a sanitizer" OFF)

# With these settings ccache runs no preprocessor of its own, and takes precompiled headers.
find_program(CCACHE ccache)
if(CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_DEPEND=1 CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
# Libraries' headers are most of the work of compiling and linting, so each target reads them once.
option(CMAKE_UNITY_BUILD "Compile each target as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0 CACHE STRING "How many files make one unit. With 0, all")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers -Wno-subobject-linkage
                    -ffunction-sections -fdata-sections
                    -fstack-protector-strong)
add_link_options(LINKER:--gc-sections)
if(CMAKE_BUILD_TYPE STREQUAL Debug)
  # Warnings are the business of the release build, for GCC, and of the linter, for clang.
  add_compile_options(-D_GLIBCXX_ASSERTIONS -w)
endif()
if(TIDEMARK_SANITIZE)
  add_compile_options(-fsanitize=${TIDEMARK_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TIDEMARK_SANITIZE})
endif()
if(TIDEMARK_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link
                      -fsanitize-coverage-allowlist=${PROJECT_SOURCE_DIR}/tests/fuzz/covered.txt)
endif()

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tl-expected REQUIRED)

# Each folder under agent/ is one target, made of all its sources. What follows the name is linked.
function(add_folder_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} ${ARGN})
endfunction()

# Users run only `agent`, so the other programs are installed out of their PATH.
function(add_folder_program name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_dependencies(programs ${name})
  if(name STREQUAL agent)
    install(TARGETS ${name})
  else()
    install(TARGETS ${name} DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/tidemark)
  endif()
endfunction()

function(add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

include(GNUInstallDirs)
add_subdirectory(bpf)
add_subdirectory(scheduler)
add_subdirectory(agent)
if(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  add_subdirectory(packaging)
endif()
if(TIDEMARK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# Half of the time of an unoptimised build would go on reading the same headers for each target.
function(share_precompiled_headers folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  list(REMOVE_ITEM targets tidemark_scheduler workload) # Their options differ.
  foreach(target ${targets})
    get_target_property(type ${target} TYPE)
    get_target_property(own_headers ${target} PRECOMPILE_HEADERS)
    if(type MATCHES "^(STATIC_LIBRARY|EXECUTABLE)$" AND NOT own_headers)
      target_precompile_headers(${target} REUSE_FROM common_headers)
    endif()
  endforeach()
  get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(subfolder ${subfolders})
    share_precompiled_headers(${subfolder})
  endforeach()
endfunction()

if(CMAKE_BUILD_TYPE STREQUAL Debug)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  add_library(common_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_precompile_headers(common_headers PRIVATE scripts/precompiled.h)
  share_precompiled_headers(${PROJECT_SOURCE_DIR})
endif()
