#include "gateway/http/multipart.h"

#include <cstring>
#include <utility>

#include "gateway/http/query.h"
#include "gateway/http/refusal.h"

namespace proofbox::gateway {
namespace {

constexpr std::size_t kLongestBoundary = 70, kLongestHeaders = 16 << 10;

}  // namespace

MultipartReader::MultipartReader(std::string_view boundary) : delimiter_(Cat("\r\n--", boundary)) {
  if (boundary.empty() || boundary.size() > kLongestBoundary)
    throw Refusal(kInvalid, "a form's boundary must have 1 to ", kLongestBoundary, " characters");
}

std::optional<MultipartReader::Event> MultipartReader::Next() {
  while (state_ == State::kPreamble) {
    if (!ReadBody()) return std::nullopt;
  }
  return state_ == State::kBody ? ReadBody() : state_ == State::kAfterDelimiter ? ReadHeaders() : std::nullopt;
}

std::optional<MultipartReader::Event> MultipartReader::ReadBody() {
  // memmem, since it takes linear time whatever the data.
  const auto* found =
      static_cast<const char*>(memmem(buffer_.data(), buffer_.size(), delimiter_.data(), delimiter_.size()));
  if (found == buffer_.data()) {
    buffer_.erase(0, delimiter_.size());
    state_ = State::kAfterDelimiter;
    return Event{Event::Kind::kPartEnds};
  }
  // The end of the buffer may be the start of a delimiter.
  const std::size_t size =
      found != nullptr ? found - buffer_.data() : buffer_.size() - std::min(buffer_.size(), delimiter_.size() - 1);
  if (size == 0) return std::nullopt;
  Event data{Event::Kind::kData, std::exchange(buffer_, buffer_.substr(size))};
  data.text.resize(size);
  return data;
}

std::optional<MultipartReader::Event> MultipartReader::ReadHeaders() {
  if (buffer_.starts_with("--")) {
    state_ = State::kDone;
    return std::nullopt;
  }
  const std::size_t end = buffer_.find("\r\n\r\n");
  if (std::min(end, buffer_.size() - std::min<std::size_t>(buffer_.size(), 3)) > kLongestHeaders)
    throw Refusal(kInvalid, "a part of the form has more than ", kLongestHeaders, " bytes of headers");
  if (end == std::string::npos) return std::nullopt;
  Event begins{Event::Kind::kPartBegins};
  for (const std::string_view line : Split(std::string_view(buffer_).substr(0, end), '\n')) {
    if (!Lowercase(line).starts_with("content-disposition:")) continue;
    // Clients write a quotation mark as %22 and leave a percent sign alone, so a name cannot be decoded.
    begins.text = HeaderParameter(Trim(line), "filename");
    begins.field = HeaderParameter(Trim(line), "name");
  }
  buffer_.erase(0, end + 4);
  state_ = State::kBody;
  return begins;
}

}  // namespace proofbox::gateway
