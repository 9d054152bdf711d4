#include "guard/system/spawn_session.h"

#include <spawn.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "lib/base/subprocess.h"

namespace proofbox::guard {
namespace {

std::vector<std::string> EnvironmentWith(const StringMap& added) {
  std::vector<std::string> entries;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view entry = *each;
    if (!added.contains(std::string(entry.substr(0, entry.find('='))))) entries.emplace_back(entry);
  }
  for (const auto& [name, value] : added) entries.push_back(Cat(name, "=", value));
  return entries;
}

}  // namespace

Result<pid_t> SpawnSession(const Program& program, const std::string& folder, const std::array<Descriptor, 3>& streams,
                           const rlimit& descriptor_limit) {
  std::vector<std::string> words = program.command, variables = EnvironmentWith(program.env);
  const std::vector<char*> arguments = ExecPointers(words), environment = ExecPointers(variables);

  sigset_t all, none;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions);
  for (int stream = 0; error == 0 && stream < std::ssize(streams); ++stream)
    error = posix_spawn_file_actions_adddup2(&actions, streams.at(stream).get(), stream);
  if (error == 0) error = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  if (error == 0 && !folder.empty()) error = posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());

  // The child inherits the limit, and the runner has only this thread.
  rlimit own_limit{};
  getrlimit(RLIMIT_NOFILE, &own_limit);
  setrlimit(RLIMIT_NOFILE, &descriptor_limit);
  pid_t pid = 0;
  if (error == 0) error = posix_spawn(&pid, arguments[0], &actions, &attributes, arguments.data(), environment.data());
  setrlimit(RLIMIT_NOFILE, &own_limit);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) return Fail(std::strerror(error));
  return pid;
}

}  // namespace proofbox::guard
