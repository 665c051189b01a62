# `dumplens_core` is all the folders together; each says in its own list what it may use.

file(GLOB folders CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */CMakeLists.txt)
list(TRANSFORM folders REPLACE "/.*" "")
set(DUMPLENS_CORE_FOLDERS ${folders})

add_library(dumplens_core INTERFACE)
add_custom_target(core_objects)
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
  add_dependencies(core_objects dumplens_${folder})
  target_link_libraries(dumplens_core INTERFACE dumplens_${folder} $<TARGET_OBJECTS:dumplens_${folder}>)
endforeach()

if(CMAKE_BUILD_TYPE STREQUAL Release)
  foreach(folder IN LISTS folders)
    dumplens_check_includes(${folder})
  endforeach()
endif()
