#include <unistd.h>

#include <CLI/CLI.hpp>

#include "archiver/transfers.h"
#include "lib/archive/copy.h"

int main(int argc, char** argv) try {
  using namespace proofbox;
  CLI::App app("Packs and unpacks a sandbox's files, for its guard and for `kubectl sandbox cp`.", "proofbox-archiver");
  app.require_subcommand(1);
  std::uint64_t bytes = 0;
  std::string path, name;
  CLI::App& save = *app.add_subcommand("save", "Write the workspace to standard output");
  save.add_option("LIMIT", bytes, "The most bytes that its files may hold")->required();
  CLI::App& restore = *app.add_subcommand("restore", "Read the workspace from standard input");
  restore.add_option("BYTES", bytes, "The archive's length")->required();
  const CLI::App& list = *app.add_subcommand("list", "Note the files that the template has put in the workspace");
  CLI::App& send = *app.add_subcommand("send", "Write a file or a folder to standard output");
  CLI::App& receive = *app.add_subcommand("receive", "Read a file or a folder from standard input");
  for (CLI::App* each : {&send, &receive}) each->add_option("PATH", path, "The file or folder")->required();
  receive.add_option("NAME", name, "What it is called, if PATH is a folder");
  CLI11_PARSE(app, argc, argv);

  if (list) {
    archiver::ListTemplateFiles();
    return 0;
  }
  if (save || restore) return (save ? archiver::Save(bytes) : archiver::Restore(bytes)) ? 0 : 1;
  const Result<> copied = send ? archive::SendCopy(archiver::AsWorkloadSaw(path), STDOUT_FILENO)
                               : archive::ReceiveCopy(STDIN_FILENO, path, name);
  if (!copied) throw std::runtime_error(copied.error());
  return 0;
} catch (const std::exception& error) {
  std::cerr << "proofbox-archiver: " << error.what() << "\n";
  return 1;
}
