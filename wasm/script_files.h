#pragma once

#include <emscripten/val.h>

#include <memory>

#include "core/base/host_files.h"

namespace dumplens::wasm {

// Wraps a `ScriptFiles` object of web/src/engine/core.ts.
std::shared_ptr<const HostFiles> WrapScriptFiles(emscripten::val files);

// Copies a typed array into the heap.
template <class T>
std::vector<T> CopyIn(const emscripten::val& array) {
  std::vector<T> copy(array["length"].as<size_t>());
  if (copy.empty()) return copy;
  emscripten::val(emscripten::typed_memory_view(copy.size(), copy.data())).call<void>("set", array);
  return copy;
}

}  // namespace dumplens::wasm
