# Yardsticks that the benchmarks compare the product with.

if(EMSCRIPTEN)
  add_executable(bare_graph_parse programs/bare_graph_parse.cc)
  target_link_libraries(bare_graph_parse PRIVATE graph_proto)
  target_link_options(bare_graph_parse PRIVATE -sNODERAWFS -sEXIT_RUNTIME -sSINGLE_FILE)
endif()
