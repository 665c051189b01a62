add_executable(dumplens_wasm bindings.cc script_files.cc)
target_link_libraries(dumplens_wasm PRIVATE dumplens_core)
set_target_properties(dumplens_wasm PROPERTIES OUTPUT_NAME core
                                               RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
dumplens_unity(dumplens_wasm)

# The glue must run in a classic worker under a Content-Security-Policy, and in Node: so no eval,
# no import.meta and no loading of its own. The host instantiates the module.
target_link_options(
  dumplens_wasm PRIVATE --bind --no-entry -sMODULARIZE -sEXPORT_NAME=createCore
  -sENVIRONMENT=web,worker -sFILESYSTEM=0 -sDYNAMIC_EXECUTION=0 -sASSERTIONS=0
  "SHELL:--extern-post-js ${CMAKE_CURRENT_SOURCE_DIR}/export.js"
  # V8 optimises a function only for its next call, and takes long over a large one. So Binaryen
  # must not merge the hot loops into their callers.
  -sBINARYEN_EXTRA_PASSES=--one-caller-inline-max-function-size=40)
