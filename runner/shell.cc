#include "runner/shell.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "lib/base/system.h"

namespace proofbox::guard {
namespace {

constexpr std::size_t kLongestArgument = (128 << 10) - 1;  // Linux's
constexpr std::size_t kLargestProfile = 64 << 10;

bool IsPlainPathList(std::string_view text) {
  return text.starts_with('/') && std::ranges::all_of(text, [](unsigned char each) {
           return std::isalnum(each) != 0 ||
                  std::string_view("/:._-").find(static_cast<char>(each)) != std::string_view::npos;
         });
}

// Whether a one-letter option, such as the l of `-l` or `-lc`, is among these.
bool HasOption(const std::vector<std::string>& words, char letter) {
  return std::ranges::any_of(words, [letter](const std::string& word) {
    return word.starts_with('-') && !word.starts_with("--") && word.find(letter) != std::string::npos;
  });
}

// The shell joins the parts again. They are its arguments, so the script first clears those.
void SplitScript(std::vector<std::string>& command) {
  const std::string script = std::exchange(command.back(), "");
  std::string joined;
  const std::size_t place = command.size() - 1;
  command.push_back(command[0]);
  for (std::size_t at = 0; at < script.size(); at += kLongestArgument) {
    command.push_back(script.substr(at, kLongestArgument));
    joined += Cat("${", at / kLongestArgument + 1, "}");
  }
  command[place] = Cat("eval \"set --; ", joined, "\"");
}

}  // namespace

std::string UndoResetOfPath(std::string_view profile) {
  std::string cases;
  for (std::string_view line : Split(profile, '\n')) {
    line = Trim(line);
    if (line.starts_with("export ")) line = Trim(line.substr(line.find(' ')));
    if (!line.starts_with("PATH=")) continue;
    std::string value(line.substr(line.find('=') + 1));
    std::erase_if(value, [](char each) { return each == '"' || each == '\''; });
    if (IsPlainPathList(value))
      cases += Cat("*", value, "*) PATH=${PATH%%", value, "*}$PROOFBOX_PATH${PATH#*", value, "};; ");
  }
  return cases.empty() ? "" : Cat("case ${PROOFBOX_PATH+$PATH} in ", cases, "esac; unset PROOFBOX_PATH");
}

void FitShellToImage(Program& program) {
  std::vector<std::string>& command = program.command;
  const std::string name = std::filesystem::path(command.at(0)).filename();
  if (name != "bash" && name != "sh") return;
  if (command[0] == "/bin/bash" && access("/bin/bash", X_OK) != 0) command[0] = "/bin/sh";

  const auto is_option = [](const std::string& word) { return word.starts_with('-') && word.size() < 16; };
  const auto operands = std::find_if_not(command.begin() + 1, command.end(), is_option);
  const std::vector<std::string> options(command.begin() + 1, operands);
  const bool has_only_script = HasOption(options, 'c') && command.end() - operands == 1;
  const std::string wanted_path = program.env.contains("PATH") ? program.env["PATH"] : Environment("PATH");
  const std::string undo = HasOption(options, 'l') && !wanted_path.empty()
                               ? UndoResetOfPath(ReadFile("/etc/profile", kLargestProfile).value_or(""))
                               : "";
  if (!undo.empty() && (has_only_script || operands == command.end())) {
    program.env["PROOFBOX_PATH"] = wanted_path;
    // A terminal's shell has no script, and runs this before its first prompt.
    has_only_script ? void(command.back().insert(0, undo + "; ")) : void(program.env.emplace("PROMPT_COMMAND", undo));
  }
  if (has_only_script && command.back().size() > kLongestArgument) SplitScript(command);
}

}  // namespace proofbox::guard
