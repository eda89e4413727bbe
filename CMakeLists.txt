cmake_minimum_required(VERSION 3.22)
project(tickpipe VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

option(TICKPIPE_TESTS "Build the tests" OFF)
option(TICKPIPE_WERROR "Treat warnings as errors" OFF)
set(TICKPIPE_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)
if(TICKPIPE_WERROR)
  add_compile_options(-Werror)
endif()
if(TICKPIPE_SANITIZE)
  add_compile_options(-fsanitize=${TICKPIPE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TICKPIPE_SANITIZE})
endif()
include_directories(${PROJECT_SOURCE_DIR})

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(cmake/modules.cmake)

foreach(folder stream/core stream/decode stream/sort stream/io stream/engine stream/kafka
               operators sinks replay cli)
  add_subdirectory(${folder})
endforeach()

include(cmake/package.cmake)

if(TICKPIPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
