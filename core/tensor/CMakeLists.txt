dumplens_library(tensor USES base LINKS highway)
