dumplens_library(diagnose SMALL USES dump)
