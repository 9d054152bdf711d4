#pragma once

#include <string>
#include <vector>

namespace proofbox::supervisor {

// Overwrites secrets with as many asterisks, so that no length changes.
class Masker {
 public:
  Masker() = default;
  explicit Masker(std::vector<std::string> secrets);

  bool empty() const { return secrets_.empty(); }
  void Mask(std::string& text) const;
  // For a stream. It holds back only an end that could begin a secret, until the next piece.
  void Pass(std::string& piece, bool last);

 private:
  std::vector<std::string> secrets_;
  std::string held_;
};

}  // namespace proofbox::supervisor
