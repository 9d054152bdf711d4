#include "guard/tools/program.h"

#include <unistd.h>

#include <iostream>

#include "guard/system/calls.h"
#include "lib/base/subprocess.h"

namespace proofbox::guard {

int Become(const Program& program, const std::string& advice) {
  if (program.body) return program.body();
  for (const auto& [name, value] : program.env) setenv(name.c_str(), value.c_str(), 1);
  std::vector<std::string> words = program.command;
  const std::vector<char*> arguments = ExecPointers(words);
  execvp(arguments[0], arguments.data());
  const CallError failure("cannot run " + Quote(words[0]));
  std::cerr << Cat("proofbox-guard: ", failure.what(), ".", advice, "\n");
  return failure.error == ENOENT ? kExitNotFound : kExitCannotExecute;
}

}  // namespace proofbox::guard
