#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/api/resources.h"
#include "lib/yaml/documents.h"

namespace proofbox::cli {

struct Manifest {
  std::string file;
  yaml::Document document;

  const Json& object() const { return *document.value; }

  // Whether it is meant for Proofbox, even if its kind or version is wrong.
  bool IsOurs() const;
  std::optional<Kind> kind() const;
};

struct Unreadable {
  std::string file;
  yaml::Problem problem;

  std::string ToString() const;
};

struct Manifests {
  std::vector<Manifest> read;
  std::vector<Unreadable> unreadable;
};

// Each path is a file, "-", or a folder that is searched for .yaml, .yml and .json files.
Manifests ReadManifests(const std::vector<std::string>& paths);

// As in "policy.yaml:12".
std::string Position(const std::string& file, int line);

}  // namespace proofbox::cli
