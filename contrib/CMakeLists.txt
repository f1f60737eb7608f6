configure_file(systemd/stepmortem-recorder.service.in stepmortem-recorder.service @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/stepmortem-recorder.service DESTINATION lib/systemd/system)
install(FILES stepmortem.conf nhc/stepmortem.nhc prometheus/stepmortem.rules.yml
        DESTINATION share/stepmortem)
