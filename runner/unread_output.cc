#include "runner/unread_output.h"

#include <utility>

namespace proofbox::guard {
namespace {

constexpr std::size_t kSmallPiece = 4096;

// A piece's own memory counts, or single bytes on alternate streams would hold fifty times the limit.
std::size_t CostOf(const wire::runner::Output& piece) { return sizeof piece + piece.data.size(); }

}  // namespace

void UnreadOutput::Add(const wire::runner::Output& output) {
  if (pieces_.empty() || pieces_.back().is_stderr != output.is_stderr || pieces_.back().data.size() >= kSmallPiece)
    size_ += CostOf(pieces_.emplace_back(wire::runner::Output{output.is_stderr}));
  pieces_.back().data += output.data;
  size_ += output.data.size();
  for (; size_ > kLimit; pieces_.pop_front()) {
    const wire::runner::Output& oldest = pieces_.front();
    (oldest.is_stderr ? dropped_.stderr_bytes : dropped_.stdout_bytes) += oldest.data.size();
    size_ -= CostOf(oldest);
  }
}

std::vector<wire::runner::Message> UnreadOutput::Take() {
  std::vector<wire::runner::Message> messages;
  if (dropped_.stdout_bytes + dropped_.stderr_bytes > 0) messages.emplace_back(dropped_);
  for (wire::runner::Output& piece : pieces_) messages.emplace_back(std::move(piece));
  *this = {};
  return messages;
}

}  // namespace proofbox::guard
