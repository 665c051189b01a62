#pragma once

#include "core/api/json.h"

namespace dumplens::cli {

// A finding of `diagnose` or `compare` for people: its sentence and, but for a note, its evidence.
void PrintFinding(const api::Json& finding);

}  // namespace dumplens::cli
