# The relay shares these rules and must not link the core.
add_library(dumplens_access STATIC access.cc)
target_link_libraries(dumplens_access PUBLIC dumplens_options)
