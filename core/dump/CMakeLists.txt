dumplens_library(dump USES archive graph tensor)
