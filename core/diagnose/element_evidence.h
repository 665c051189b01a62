#pragma once

#include "core/diagnose/origins.h"

namespace dumplens::diagnose {

// Adds the element, its inputs, the recomputation, the pattern and the sample to `evidence`, as
// far as the dump holds values. It reads a bounded number of elements, and may suspend.
// Gives the cause that the element shows, or null if it shows none.
const Cause* AddElementEvidence(const Survey& survey, const Origin& origin, Evidence& evidence);

}  // namespace dumplens::diagnose
