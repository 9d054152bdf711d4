#pragma once

#include <memory>

#include "lib/base/result.h"
#include "lib/net/http_head.h"

namespace proofbox::net {

// Reads one HTTP/1 message piece by piece, and keeps none of its body. It refuses one whose length could be read in
// two ways.
class HttpParser {
 public:
  enum class Kind { kRequest, kResponse, kResponseToHead };
  enum class Framing { kNoBody, kLength, kChunked, kUntilClose };

  explicit HttpParser(Kind kind);
  HttpParser(HttpParser&&) noexcept;
  HttpParser& operator=(HttpParser&&) noexcept;
  ~HttpParser();

  // Takes from `input` up to the end of the head, or else of the message, and appends what is body.
  Result<> Feed(std::string_view& input, std::string& body);

  bool has_head() const;
  bool done() const;

  // Once it has the head.
  HttpHead& head();
  Framing framing() const;
  bool keep_alive() const;
  // Once it is done.
  Headers& trailers();

 private:
  struct State;
  template <bool kIsRequest>
  class Reader;
  std::unique_ptr<State> state_;
};

// Whether a request could start with these bytes. The parser itself waits for a whole head before it says no.
bool MayBeginRequest(std::string_view bytes);

// The usual words for a status, such as "Not Found".
std::string_view ReasonOf(unsigned status);

}  // namespace proofbox::net
