dumplens_library(index USES dump formats LINKS libdeflate)
