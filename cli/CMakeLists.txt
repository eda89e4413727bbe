tp_module(cli USES core decode io engine kafka operators sinks replay PACKAGES libcjson)
target_compile_definitions(tp_cli PRIVATE TP_VERSION="${PROJECT_VERSION}"
                                          TP_CK_VERSION="${ck_VERSION}"
                                          TP_ISAL_VERSION="${libisal_VERSION}")

add_executable(tickpipe main.c)
target_link_libraries(tickpipe PRIVATE tp_cli ${CMAKE_DL_LIBS})
if(NOT TICKPIPE_SANITIZE AND NOT CMAKE_C_FLAGS MATCHES "-fsanitize")
  target_sources(tickpipe PRIVATE allocator.c)
endif()
