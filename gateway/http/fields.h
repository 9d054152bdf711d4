#pragma once

#include <optional>
#include <set>

#include "lib/base/json.h"

namespace proofbox::gateway {

// The members of a request's JSON object, which must outlive this. A missing or null one is empty, and one of the
// wrong type is a Refusal that names it.
class Fields {
 public:
  explicit Fields(const Json& object, std::string path = "");

  bool Has(const char* name) const;
  std::string Text(const char* name);
  std::string RequiredText(const char* name);
  std::optional<bool> Flag(const char* name);
  std::optional<std::int64_t> Integer(const char* name, std::int64_t least, std::int64_t most);
  std::vector<std::string> Texts(const char* name);
  StringMap TextMap(const char* name);
  Fields Object(const char* name);
  // For the caller to check.
  const Json& Raw(const char* name);

  // Refuses any member that has not been read, unless it asks for nothing: it is null, false or empty.
  void RefuseOthers() const;

 private:
  const Json& Typed(const char* name, bool fits, const char* expected);

  const Json& object_;
  const std::string path_;
  std::set<std::string, std::less<>> read_;
};

// The bytes of its strings and names. Unlike printing it, this takes no longer for long strings.
std::size_t TextSizeOf(const Json& value);

}  // namespace proofbox::gateway
