dumplens_library(diagnose USES dump)
