#pragma once

#include <string_view>

#include "tools/http/site.h"

namespace dumplens::http {

inline constexpr std::string_view kMindInsightPrefix = "/v1/mindinsight/";

// The part of MindInsight's routes that needs a server: sessions, long polls and downloads.
// The core's `mindinsight` method gives the answers.
void AnswerMindInsight(const Site& site, const Request& request, Responder& responder);

}  // namespace dumplens::http
