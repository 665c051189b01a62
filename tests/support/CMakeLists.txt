add_executable(test_shell test_shell.cc)
target_link_libraries(test_shell PRIVATE dumplens_core dumplens_host)
target_compile_options(test_shell PRIVATE -O0)
set_target_properties(test_shell PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${DUMPLENS_BIN}")
