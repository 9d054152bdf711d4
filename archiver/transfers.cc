#include "archiver/transfers.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "lib/archive/archive.h"
#include "lib/base/system.h"
#include "lib/wire/workspace.h"

namespace proofbox::archiver {
namespace {

namespace protocol = wire::workspace;

std::vector<archive::Tree> Trees() {
  std::vector<archive::Tree> trees;
  for (const std::filesystem::path& mount : std::filesystem::directory_iterator(protocol::kMounts))
    trees.push_back({mount.filename(), protocol::FilesIn(mount)});
  return trees;
}

Result<> Say(std::string_view line) { return WriteAll(STDOUT_FILENO, Cat(line, "\n")); }

bool Conclude(const Result<>& outcome) { return Say(outcome ? protocol::kDone : outcome.error()) && outcome; }

}  // namespace

void ListTemplateFiles() {
  // After a restart of the pod, what its user has deleted would be missing from a new list.
  if (std::filesystem::exists(protocol::kTemplateFilesList)) return;
  const std::string draft = Cat(protocol::kTemplateFilesList, ".new");
  std::ofstream list(draft);
  archive::ListFiles(Trees(), protocol::kTrustFolder, list);
  list.close();
  if (!list) throw std::runtime_error(Cat("cannot write ", draft, ": ", LastSystemError()));
  std::filesystem::rename(draft, protocol::kTemplateFilesList);
}

std::string AsWorkloadSaw(std::string path) {
  for (const std::string_view mount : {protocol::kWorkspaceMount, protocol::kHomeMount}) {
    if (IsWithin(path, mount)) return path.replace(0, mount.size(), protocol::FilesIn(mount));
  }
  return path;
}

bool Save(std::uint64_t limit) {
  const auto send_part = [](std::string_view bytes) { return WriteAll(STDOUT_FILENO, Cat(bytes.size(), "\n", bytes)); };
  std::ifstream template_files(protocol::kTemplateFilesList);  // missing where the template makes none
  const archive::Deletions deletions = archive::FindDeletions(Trees(), template_files);
  char confirmation = 0;
  return Conclude(archive::Pack(Trees(), limit, send_part, deletions)) && read(STDIN_FILENO, &confirmation, 1) == 1;
}

bool Restore(std::uint64_t bytes) {
  // A second restore would undo what the user has done since the first.
  if (std::filesystem::exists(protocol::kRestoredMarker)) return Conclude({});
  std::string buffer(1 << 18, '\0');
  const archive::Source source = [&]() -> Result<std::string_view> {
    if (bytes == 0) return "";
    const ssize_t count = read(STDIN_FILENO, buffer.data(), std::min<std::uint64_t>(buffer.size(), bytes));
    if (count <= 0) return Fail("it was cut short");
    bytes -= count;
    return std::string_view(buffer).substr(0, count);
  };
  const Result<> outcome = Say(protocol::kSend)
                               .and_then([&] { return archive::Unpack(Trees(), archive::Fidelity::kRestore, source); })
                               .and_then([] { return ReplaceFile(protocol::kRestoredMarker, ""); });
  // The store reads the outcome only once it has sent all.
  while (!source().value_or("").empty()) {
  }
  return Conclude(outcome);
}

}  // namespace proofbox::archiver
