dumplens_library(compare SMALL USES diagnose inspect LINKS highway)
