pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# unit/NAME_test.c is one cmocka program; every other C file there is shared by all of them.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
file(GLOB unit_support CONFIGURE_DEPENDS unit/*.c unit/*.h)
list(FILTER unit_support EXCLUDE REGEX "_test\\.c$")
add_library(tp_test_support STATIC ${unit_support})
set_target_properties(tp_test_support PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(tp_test_support PUBLIC tp_cli PkgConfig::cmocka)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE tp_test_support)
  add_test(NAME unit/${name} COMMAND ${name})
endforeach()

# e2e/test_NAME.py and kafka/test_NAME.py drive the built program.
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} e2e/test_*.py
     kafka/test_*.py)
foreach(script ${scripts})
  string(REGEX REPLACE "\\.py$" "" name ${script})
  add_test(NAME ${name} COMMAND Python3::Interpreter -m unittest tests/${script}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT TICKPIPE=${PROJECT_BINARY_DIR}/tickpipe)
endforeach()

if(TICKPIPE_SANITIZE STREQUAL "thread")
  target_sources(tp_cli INTERFACE tsan/support.c)
  foreach(function g_mutex_lock g_mutex_unlock g_atomic_rc_box_release_full)
    target_link_options(tp_cli INTERFACE LINKER:--wrap=${function})
  endforeach()
endif()

file(GLOB simulation CONFIGURE_DEPENDS simulation/*.c)
add_executable(simulation_test ${simulation})
target_link_libraries(simulation_test PRIVATE tp_cli PkgConfig::cmocka)
add_test(NAME simulation COMMAND simulation_test)

add_subdirectory(fuzz)
