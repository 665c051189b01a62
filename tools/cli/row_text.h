#pragma once

#include <string>

#include "core/api/json.h"

namespace dumplens::cli {

// One of a row's values as the shortest text that reads back in the row's type.
std::string ValueText(const api::Json& row, const api::Json& value);

}  // namespace dumplens::cli
