# What `cmake --install` and the .deb hold.
include(GNUInstallDirs)
install(TARGETS tickpipe)

# The program writes its own manual and completions, from its table of options.
function(tp_reference kind file destination)
  set(path ${PROJECT_BINARY_DIR}/reference/${file})
  add_custom_command(OUTPUT ${path} DEPENDS tickpipe
                     COMMAND tickpipe reference ${kind} > ${path}.part
                     COMMAND ${CMAKE_COMMAND} -E rename ${path}.part ${path})
  add_custom_target(reference_${kind} ALL DEPENDS ${path})
  install(FILES ${path} DESTINATION ${destination})
endfunction()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/reference)
tp_reference(man tickpipe.1 ${CMAKE_INSTALL_MANDIR}/man1)
tp_reference(bash tickpipe ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
tp_reference(zsh _tickpipe ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tickpipe developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "exact windows over ticks and JSON records")
set(CPACK_PACKAGE_DESCRIPTION
    "Reads ticks from files, pipes or Kafka, and writes averages, highs and lows,\nbars, tag counts and price tiers to the console, files or Kafka.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
include(CPack)
