# NAME_fuzz.c is one target. The fuzz preset links it with libFuzzer; every other build links it
# with replay.c, and runs it as a test on the files of corpus/NAME.
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(tp_fuzz_support STATIC ${support})
target_link_libraries(tp_fuzz_support PUBLIC tp_cli)

file(GLOB targets CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_fuzz.c)
list(TRANSFORM targets REPLACE "_fuzz\\.c$" "")
foreach(name ${targets})
  add_executable(${name}_fuzz ${name}_fuzz.c)
  target_link_libraries(${name}_fuzz PRIVATE tp_fuzz_support)
  if(TICKPIPE_SANITIZE MATCHES "fuzzer")
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
    continue()
  endif()
  target_sources(${name}_fuzz PRIVATE replay.c)
  # That one measures time, which no test does.
  if(NOT name STREQUAL "growth")
    add_test(NAME fuzz/${name} COMMAND ${name}_fuzz ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
  endif()
endforeach()

# Coverage of the checks themselves would only slow the search and lead it astray.
if(TICKPIPE_SANITIZE MATCHES "fuzzer")
  target_compile_options(tp_fuzz_support PRIVATE -fno-sanitize=fuzzer-no-link)
endif()

foreach(call fsync fdatasync syncfs)
  target_link_options(tp_fuzz_support INTERFACE LINKER:--defsym=${call}=fuzz_skip_sync
                      LINKER:--undefined=fuzz_skip_sync)
endforeach()
foreach(call tp_fetcher_add tp_feed_take tp_feed_read_through tp_producer_send tp_client_topic
             rd_kafka_topic_name tp_consumer_input tp_consumer_rank tp_group_job_check)
  target_link_options(group_fuzz PRIVATE LINKER:--wrap=${call})
endforeach()
