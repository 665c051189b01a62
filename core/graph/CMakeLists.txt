dumplens_library(graph USES tensor LINKS graph_proto re2)
