#pragma once

#include <optional>
#include <string>

namespace proofbox::gateway {

// Reads multipart/form-data piece by piece, and keeps little more than the last piece that it was fed.
class MultipartReader {
 public:
  struct Event {
    enum class Kind { kPartBegins, kData, kPartEnds };
    Kind kind{};
    std::string text;     // a part's file name, or its data
    std::string field{};  // the name of a part that begins
  };

  // Both throw a Refusal if the form is malformed.
  explicit MultipartReader(std::string_view boundary);
  // Nothing until it has been fed more, or once it is done.
  std::optional<Event> Next();

  void Feed(std::string_view data) { buffer_ += state_ == State::kDone ? "" : data; }
  bool done() const { return state_ == State::kDone; }

 private:
  enum class State { kPreamble, kAfterDelimiter, kBody, kDone };

  std::optional<Event> ReadHeaders();
  std::optional<Event> ReadBody();

  const std::string delimiter_;
  std::string buffer_ = "\r\n";  // so that the first delimiter looks like the others
  State state_ = State::kPreamble;
};

}  // namespace proofbox::gateway
