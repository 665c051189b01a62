# Only the folders that read files are linked, which keeps the sanitizer build short.
add_executable(fuzz_reader fuzz_reader.cc stored_readers.cc)
dumplens_unity(fuzz_reader)
foreach(folder base archive tensor graph dump formats index watch report)
  target_link_libraries(fuzz_reader PRIVATE dumplens_${folder})
endforeach()
target_link_options(fuzz_reader PRIVATE -fsanitize=fuzzer)

# Runs each reader on its seeds, without mutating them.
file(GLOB readers CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/seeds" seeds/*)
set(replays "")
foreach(reader IN LISTS readers)
  list(APPEND replays COMMAND fuzz_reader --reader=${reader} -runs=0 -verbosity=0
       "${CMAKE_CURRENT_SOURCE_DIR}/seeds/${reader}")
endforeach()
add_custom_target(replay_seeds ${replays} VERBATIM)
