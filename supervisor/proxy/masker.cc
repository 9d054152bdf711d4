#include "supervisor/proxy/masker.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace proofbox::supervisor {
namespace {

// Where each occurrence starts, overlapping ones too.
void ForEachMatch(std::string_view text, std::string_view secret, const auto& visit) {
  for (std::size_t from = 0; from < text.size(); ++from) {
    const void* found = memmem(text.data() + from, text.size() - from, secret.data(), secret.size());
    if (found == nullptr) return;
    from = static_cast<const char*>(found) - text.data();
    visit(from);
  }
}

}  // namespace

Masker::Masker(std::vector<std::string> secrets) : secrets_(std::move(secrets)) {}

void Masker::Mask(std::string& text) const {
  std::vector<std::pair<std::size_t, std::size_t>> spans;
  for (const std::string& secret : secrets_) {
    ForEachMatch(text, secret, [&](std::size_t at) { spans.emplace_back(at, secret.size()); });
  }
  for (const auto& [at, size] : spans) text.replace(at, size, size, '*');
}

void Masker::Pass(std::string& piece, bool last) {
  piece.insert(0, std::exchange(held_, {}));
  std::size_t open = 0;
  for (const std::string& secret : secrets_) {
    for (std::size_t size = last ? 0 : std::min(secret.size() - 1, piece.size()); size > open; --size) {
      if (piece.ends_with(std::string_view(secret).substr(0, size))) open = size;
    }
  }
  Mask(piece);
  held_ = piece.substr(piece.size() - open);
  piece.resize(piece.size() - open);
}

}  // namespace proofbox::supervisor
