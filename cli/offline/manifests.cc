#include "cli/offline/manifests.h"

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "lib/api/labels.h"

namespace proofbox::cli {
namespace {

namespace fs = std::filesystem;

Result<std::set<std::string>> FilesAt(const std::string& path) {
  std::error_code error;
  if (path == "-" || !fs::is_directory(path, error)) return std::set{path};
  std::set<std::string> files;
  for (fs::recursive_directory_iterator entry(path, error); !error && entry != end(entry); entry.increment(error)) {
    const std::string extension = Lowercase(entry->path().extension().string());
    std::error_code ignored;  // reading it will say what is wrong
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if ((extension == ".yaml" || extension == ".yml" || extension == ".json") && !entry->is_directory(ignored)) {
      files.insert(entry->path());
    }
  }
  if (error) return Fail("cannot search it: ", error.message());
  return files;
}

}  // namespace

bool Manifest::IsOurs() const {
  const std::string version = Lowercase(TextAt(object(), "apiVersion"));
  // Other projects have kinds of these names, under groups of their own.
  const bool names_a_group = version.find('/') != std::string::npos;
  return version.starts_with("proofbox.") || (!names_a_group && FromName<Kind>(TextAt(object(), "kind")));
}

std::optional<Kind> Manifest::kind() const {
  return IsOurs() ? FromName<Kind>(TextAt(object(), "kind")) : std::nullopt;
}

std::string Position(const std::string& file, int line) { return line == 0 ? file : Cat(file, ":", line); }

std::string Unreadable::ToString() const { return Cat(Position(file, problem.line), ": ", problem.message); }

Manifests ReadManifests(const std::vector<std::string>& paths) {
  Manifests manifests;
  std::set<fs::path> seen;
  for (const std::string& path : paths) {
    const auto files = FilesAt(path);
    if (!files) manifests.unreadable.push_back({path, {0, files.error()}});
    for (const std::string& file : files.value_or(std::set<std::string>())) {
      if (!seen.insert(fs::path(file).lexically_normal()).second) continue;
      auto documents = yaml::ReadDocumentsFrom(file);
      if (!documents) {
        manifests.unreadable.push_back({file, documents.error()});
        continue;
      }
      for (yaml::Document& document : *documents) manifests.read.push_back({file, std::move(document)});
    }
  }
  return manifests;
}

}  // namespace proofbox::cli
