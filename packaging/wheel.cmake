# What a wheel holds beside the Python files.
option(ROWMILL_BUNDLE "Put libraries that are loaded on first use in the wheel" OFF)

add_custom_target(wheel_files DEPENDS rowmill rowmill_native rowmill_launcher)
set_target_properties(rowmill_shared PROPERTIES INSTALL_RPATH $ORIGIN)
set_target_properties(rowmill PROPERTIES INSTALL_RPATH $ORIGIN/..)
install(TARGETS rowmill_native rowmill_shared LIBRARY DESTINATION rowmill COMPONENT python
                                                      NAMELINK_SKIP)
install(TARGETS rowmill DESTINATION rowmill/bin COMPONENT python)
install(PROGRAMS $<TARGET_FILE:rowmill_launcher> DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME rowmill
        COMPONENT python)
install_licences(rowmill/licenses COMPONENT python)

if(ROWMILL_BUNDLE)
  install(CODE "set(COMMAND_FILE \"$<TARGET_FILE:rowmill>\")
                set(LIBRARY_FILE \"$<TARGET_FILE:rowmill_shared>\")
                set(COMPILER \"${CMAKE_C_COMPILER}\")" COMPONENT python)
  install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/bundle.cmake COMPONENT python)
elseif(TARGET rowmill-opencv)
  # The library and the command each look for it beside themselves.
  install(TARGETS rowmill-opencv DESTINATION rowmill COMPONENT python)
  install(TARGETS rowmill-opencv DESTINATION rowmill/bin COMPONENT python)
endif()
