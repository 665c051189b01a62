#pragma once

#include <string>
#include <vector>

#include "core/base/work.h"
#include "core/diagnose/survey.h"

namespace dumplens::diagnose {

enum class Verdict : uint8_t { kFault, kHealthy, kInconclusive };
std::string_view Name(Verdict verdict);

struct Diagnosis {
  Verdict verdict = Verdict::kInconclusive;
  std::string summary;            // One sentence.
  std::vector<Finding> findings;  // By severity, the root cause first.
  std::vector<Check> checks;
};

// Scans the selected runs and names what went wrong in them. Beyond the scan it is linear in the
// number of tensors, and reads only the few elements that it shows. It may suspend.
// `selection.node` keeps the findings that name such a node, and does not narrow the search.
Diagnosis Diagnose(Dump& dump, const Selection& selection, const Thresholds& thresholds,
                   Work& work);

}  // namespace dumplens::diagnose
