#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/json.h"
#include "lib/policy/finding.h"

namespace proofbox::policy {

// A place in an object under review, which knows its own path and where findings go. It may be absent or of
// any type, so a rule needs no checks on the way down. The object and the findings must outlive it.
class Field {
 public:
  Field(const Json& value, std::string path, Findings& findings)
      : value_(&value), path_(std::move(path)), findings_(&findings) {}

  Field operator[](std::string_view key) const;
  std::vector<Field> Items() const;
  std::vector<std::string> Keys() const;

  bool present() const;
  bool IsEmptyList() const;
  bool IsTrue() const;
  bool IsFalse() const;
  std::string Text() const;
  std::optional<std::int64_t> Integer() const;
  const Json& value() const { return *value_; }
  const std::string& path() const { return path_; }

  template <class... Parts>
  void Reject(const char* rule, const Parts&... message) const {
    Report({rule, path_, Cat(message...)});
  }

  // For a finding with a path of its own. One inside a value that is already rejected as invalid is dropped.
  void Report(Finding finding) const;

  // Whether anything at or below this place could not be read.
  bool IsMalformed() const;

  // Whether this rule has rejected anything in the object so far.
  bool AnyFinding(std::string_view rule) const;

 private:
  const Json* value_;
  std::string path_;
  Findings* findings_;
};

// A pod spec's init containers and containers.
std::vector<Field> ContainersOf(const Field& pod_spec);

}  // namespace proofbox::policy
