#pragma once

#include <memory>
#include <string>

struct z_stream_s;

namespace proofbox::gateway {

// Undoes gzip in pieces of bounded size, however well the input was compressed.
class Gunzip {
 public:
  Gunzip();
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip();

  // Only when Next has given nothing.
  void Feed(std::string_view compressed);
  // Empty until it has been fed more. Throws a Refusal if the input is not gzip.
  std::string Next();
  bool done() const { return done_; }

 private:
  std::unique_ptr<z_stream_s> stream_;
  std::string input_;
  bool done_ = false;
};

}  // namespace proofbox::gateway
