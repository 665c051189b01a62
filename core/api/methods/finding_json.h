#pragma once

#include "core/api/json.h"
#include "core/diagnose/finding.h"

namespace dumplens::api {

// The shapes are those of FindingPlace and Finding in web/src/api/diagnose.ts.
Json PlaceJson(const diagnose::Place& place);
Json FindingJson(const diagnose::Finding& finding);

}  // namespace dumplens::api
