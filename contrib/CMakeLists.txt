configure_file(systemd/stepmortem-recorder.service.in stepmortem-recorder.service @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/stepmortem-recorder.service DESTINATION lib/systemd/system)
install(FILES stepmortem.conf nhc/stepmortem.nhc prometheus/stepmortem.rules.yml
        DESTINATION share/stepmortem)
install(FILES completion/stepmortem DESTINATION share/bash-completion/completions)
foreach(section 1 5 8)
  file(GLOB pages ${PROJECT_SOURCE_DIR}/docs/man/*.${section})
  install(FILES ${pages} DESTINATION share/man/man${section})
endforeach()
