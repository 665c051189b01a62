file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(dumplens ${sources})
target_link_libraries(dumplens PRIVATE dumplens_core dumplens_host dumplens_page cli11
                                       $<TARGET_NAME_IF_EXISTS:dumplens_serve>)
target_compile_options(dumplens PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(dumplens PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${DUMPLENS_BIN}")
dumplens_unity(dumplens)
