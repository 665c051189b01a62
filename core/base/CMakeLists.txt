dumplens_library(base LINKS fast_float)
