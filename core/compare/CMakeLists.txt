dumplens_library(compare USES diagnose inspect LINKS highway)
