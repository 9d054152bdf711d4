#pragma once

#include <string>

#include "lib/base/shared.h"

namespace proofbox {

// A string that thousands of objects have in common, such as their node's name, at a quarter of the size.
class SharedText {
 public:
  SharedText(std::string text = "") : text_(std::move(text)) {}
  SharedText(const char* text) : text_(text) {}

  operator const std::string&() const { return *text_; }
  bool empty() const { return text_->empty(); }
  const std::string& operator*() const { return *text_; }

  bool operator==(const SharedText&) const = default;
  bool operator==(const std::string& other) const { return *text_ == other; }
  bool operator==(const char* other) const { return *text_ == other; }

 private:
  Shared<std::string> text_;
};

}  // namespace proofbox
