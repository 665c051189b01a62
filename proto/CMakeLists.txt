dumplens_proto(graph_proto FILES graph.proto mindir_graph.proto)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/live/CMakeLists.txt)
  add_subdirectory(live)
endif()
