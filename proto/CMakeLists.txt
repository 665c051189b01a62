dumplens_proto(graph_proto FILES graph.proto mindir_graph.proto)
