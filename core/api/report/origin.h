#pragma once

#include "core/api/method.h"

namespace dumplens::api {

// What identifies the session's dump: {dumplens, name, size, sha256}. Only a single file of up to
// 256 MiB is hashed, which may suspend. For a report, it is the dump that the report was made from.
Json OriginJson(Session& session, Work& work);

}  // namespace dumplens::api
