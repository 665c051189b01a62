dumplens_library(watch USES dump)
