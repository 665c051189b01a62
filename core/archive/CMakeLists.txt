dumplens_library(archive USES base LINKS zlib libdeflate)
