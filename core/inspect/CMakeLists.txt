dumplens_library(inspect USES dump)
