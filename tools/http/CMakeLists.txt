# The relay shares these rules and must not link the core.
add_library(dumplens_access STATIC access.cc)
target_link_libraries(dumplens_access PUBLIC dumplens_options)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/access\\.cc$")
add_library(dumplens_serve STATIC ${sources})
target_link_libraries(dumplens_serve PUBLIC dumplens_access dumplens_api beast)
target_compile_options(dumplens_serve PRIVATE $<$<CONFIG:Release>:-O1>)
dumplens_unity(dumplens_serve)
