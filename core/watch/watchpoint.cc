#include "core/watch/watchpoint.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace dumplens::watch {
namespace {

// The engine calls the one threshold of its oldest tests "param".
bool TakesParam(const Condition& condition) {
  return condition.test >= Test::kMaxGt && condition.test <= Test::kSdLt;
}

bool IsCheck(const ParameterSpec& spec) { return spec.role == ParameterSpec::Role::kCheck; }

std::string ParameterNames(const Condition& condition, bool only_checks) {
  std::vector<std::string_view> names;
  for (const ParameterSpec& spec : condition.parameters) {
    if (!only_checks || IsCheck(spec)) names.push_back(spec.name);
  }
  if (TakesParam(condition)) names.emplace_back("param");
  return names.empty() ? "no parameters" : fmt::format("{}", fmt::join(names, ", "));
}

Result<const ParameterSpec*> FindSpec(const Condition& condition, std::string_view name) {
  for (const ParameterSpec& spec : condition.parameters) {
    if (spec.name == name || (name == "param" && TakesParam(condition))) return &spec;
  }
  return Fail(Code::kInvalidArgument, "unknown parameter \"{}\"; {} takes {}", name, condition.id,
              ParameterNames(condition, false));
}

bool IsWithin(Domain domain, double value) {
  switch (domain) {
    case Domain::kFinite:
      return std::isfinite(value);
    case Domain::kNotNegative:
      return std::isfinite(value) && value >= 0;
    case Domain::kPositive:
      return std::isfinite(value) && value > 0;
    case Domain::kPercent:
      return value >= 0 && value <= 100;
    case Domain::kBool:
      return value == 0 || value == 1;
  }
  return false;
}

const Parameter* FindGiven(const std::vector<Parameter>& parameters, const ParameterSpec& spec) {
  const auto found = std::find_if(parameters.begin(), parameters.end(),
                                  [&](const Parameter& given) { return given.spec == &spec; });
  return found == parameters.end() ? nullptr : &*found;
}

Status BindParameters(const Condition& condition, std::vector<Parameter>& parameters) {
  for (Parameter& parameter : parameters) parameter.spec = nullptr;
  for (Parameter& parameter : parameters) {
    const ParameterSpec* spec = DL_TRY(FindSpec(condition, parameter.name));
    if (FindGiven(parameters, *spec) != nullptr) {
      return Fail(Code::kInvalidArgument, "parameter {} is given twice", parameter.name);
    }
    if (!parameter.disabled && !IsWithin(spec->domain, parameter.value)) {
      return Fail(Code::kInvalidArgument, "{} is {}, but must be {}", parameter.name,
                  parameter.value, Describe(spec->domain));
    }
    parameter.spec = spec;
  }
  return {};
}

Status EnsureThreshold(const Condition& condition, std::vector<Parameter>& parameters) {
  const auto counts = [](const Parameter& p) { return !p.disabled && IsCheck(*p.spec); };
  if (condition.parameters.empty() || std::any_of(parameters.begin(), parameters.end(), counts)) {
    return {};
  }
  const ParameterSpec& first = condition.parameters.front();
  if (first.default_value && FindGiven(parameters, first) == nullptr) {
    parameters.insert(parameters.begin(),
                      {std::string(first.name), *first.default_value, false, &first});
    return {};
  }
  return Fail(Code::kInvalidArgument, "{} needs a threshold: one of {}", condition.id,
              ParameterNames(condition, true));
}

Status CheckRangeEnds(const Criterion& criterion) {
  const std::optional<double> start = criterion.Value(kRangeStart);
  const std::optional<double> end = criterion.Value(kRangeEnd);
  if (start && end && *start > *end) {
    return Fail(Code::kInvalidArgument, "{} ({}) must not be above {} ({})", kRangeStart, *start,
                kRangeEnd, *end);
  }
  // An end that is listed as disabled is open; one that is not listed was forgotten.
  const std::vector<Parameter>& given = criterion.parameters();
  const auto ends = std::count_if(given.begin(), given.end(), [](const Parameter& parameter) {
    return parameter.spec->role == ParameterSpec::Role::kSupport;
  });
  for (const Parameter& parameter : given) {
    if (!parameter.disabled && parameter.spec->quantity == Quantity::kRangePercentage && ends < 2) {
      return Fail(Code::kInvalidArgument, "{} needs both {} and {}", parameter.name, kRangeStart,
                  kRangeEnd);
    }
  }
  return {};
}

}  // namespace

Result<Criterion> Criterion::Make(const Condition& condition, std::vector<Parameter> parameters) {
  DL_TRY(BindParameters(condition, parameters));
  DL_TRY(EnsureThreshold(condition, parameters));
  Criterion criterion(condition, std::move(parameters));
  DL_TRY(CheckRangeEnds(criterion));
  return criterion;
}

std::optional<double> Criterion::Value(std::string_view name) const {
  for (const ParameterSpec& spec : condition_->parameters) {
    if (spec.name != name) continue;
    const Parameter* given = FindGiven(parameters_, spec);
    if (given != nullptr && !given->disabled) return given->value;
    if (spec.role == ParameterSpec::Role::kHidden) return spec.default_value;
  }
  return std::nullopt;
}

std::vector<Parameter> Criterion::WireParameters() const {
  std::vector<Parameter> all;
  for (const ParameterSpec& spec : condition_->parameters) {
    const std::optional<double> value = Value(spec.name);
    const std::string_view name = TakesParam(*condition_) ? "param" : spec.name;
    all.push_back({std::string(name), value.value_or(0), !value, &spec});
  }
  return all;
}

std::string Criterion::Text() const {
  std::vector<std::string> parts;
  for (const Parameter& parameter : parameters_) {
    if (!parameter.disabled) parts.push_back(fmt::format("{} {}", parameter.name, parameter.value));
  }
  if (parts.empty()) return std::string(condition_->id);
  return fmt::format("{} ({})", condition_->id, fmt::join(parts, ", "));
}

NodeRule DefaultNodes(const Condition& condition) {
  NodeRule rule;
  rule.category = condition.target;
  return rule;
}

}  // namespace dumplens::watch
