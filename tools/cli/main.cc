// Turns the command definitions into a CLI11 parser, runs one, and reports how it went.

#include <CLI/CLI.hpp>
#include <algorithm>

#include "tools/cli/command.h"
#include "tools/cli/output.h"

namespace dumplens::cli {
namespace {

template <class T>
CLI::Option* AddValue(CLI::App& app, const Option& option, Json& args) {
  return app.add_option_function<T>(
      std::string(option.names),
      [&args, key = std::string(option.key)](const T& value) { args[key] = value; },
      std::string(option.help));
}

CLI::Option* AddOption(CLI::App& app, const Option& option, Json& args) {
  switch (option.type) {
    case Option::Type::kText:
      return AddValue<std::string>(app, option, args);
    case Option::Type::kInteger:
      return AddValue<int64_t>(app, option, args);
    case Option::Type::kNumber:
      return AddValue<double>(app, option, args);
    case Option::Type::kTextList:
      // A repeated flag takes one value each time, so that it cannot swallow DUMP.
      return AddValue<std::vector<std::string>>(app, option, args)
          ->allow_extra_args(!option.names.starts_with('-'));
    case Option::Type::kFlag:
      break;
  }
  return app.add_flag_callback(
      std::string(option.names), [&args, key = std::string(option.key)] { args[key] = true; },
      std::string(option.help));
}

void AddCommand(CLI::App& app, const Command& command, Json& args) {
  CLI::App& parser = *app.add_subcommand(std::string(command.name), std::string(command.summary));
  for (const auto& options : {command.options, CommonOptions()}) {
    for (const Option& option : options) AddOption(parser, option, args)->required(option.required);
  }
  std::string examples = "Examples:";
  for (std::string_view example : command.examples) examples += fmt::format("\n  {}", example);
  parser.footer(examples);
}

int Refuse(const Error& error, bool wants_json) {
  if (wants_json) PrintJson(api::ErrorJson(error));
  fmt::print(stderr, "error: {}\n", Printable(error.message));
  return static_cast<int>(Exit::kUnanswered);
}

Result<Exit> RunCommand(const Command& command, Json args) {
  // Never freed: the process is about to end, and a large dump takes long to take apart.
  static Invocation* const invocation = new Invocation(std::move(args));
  const Exit status = DL_TRY(command.run(*invocation));
  if (fflush(stdout) != 0) return Fail(Code::kIo, "standard output could not be written");
  return status;
}

int Main(int argc, char** argv) {
  std::vector<Command>& commands = Registration::All();
  std::sort(commands.begin(), commands.end(), [](auto& a, auto& b) { return a.name < b.name; });

  CLI::App app("Finds which operator of a training run went wrong, why, and on which line.",
               "dumplens");
  app.set_version_flag("--version", "dumplens " DUMPLENS_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n  dumplens diagnose dump.zip\n  dumplens serve dump/\n  dumplens stats --help\n\n"
      "Exit status: 0 nothing wrong, 1 a fault or hit was found, 2 no answer.");
  Json args = Json::object();
  for (const Command& command : commands) AddCommand(app, command, args);

  const bool wants_json = std::find(argv, argv + argc, std::string_view("--json")) != argv + argc;
  try {
    app.parse(argc, argv);
    for (const Command& command : commands) {
      if (!app.got_subcommand(std::string(command.name))) continue;
      const Result<Exit> status = RunCommand(command, std::move(args));
      return status ? static_cast<int>(*status) : Refuse(status.error(), wants_json);
    }
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    const std::string_view advice = app.get_subcommands().empty()
                                        ? "start with a command, as in `dumplens diagnose DUMP`"
                                        : "see --help";
    return Refuse({Code::kInvalidArgument, fmt::format("{}; {}", error.what(), advice)},
                  wants_json);
  } catch (const std::exception& error) {
    return Refuse({Code::kInternal, error.what()}, wants_json);
  }
  fmt::print(stderr, "{}", app.help());
  return Refuse({Code::kInvalidArgument, "a command is needed"}, wants_json);
}

}  // namespace
}  // namespace dumplens::cli

int main(int argc, char** argv) { return dumplens::cli::Main(argc, argv); }
