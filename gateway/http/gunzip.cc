#include "gateway/http/gunzip.h"

#include <zlib.h>

#include "gateway/http/refusal.h"

namespace proofbox::gateway {

Gunzip::Gunzip() : stream_(std::make_unique<z_stream>()) {
  constexpr int kWithGzipHeader = 16;
  if (inflateInit2(stream_.get(), MAX_WBITS + kWithGzipHeader) != Z_OK) throw std::bad_alloc();
}

Gunzip::~Gunzip() { inflateEnd(stream_.get()); }

void Gunzip::Feed(std::string_view compressed) {
  input_ = compressed;
  stream_->next_in = reinterpret_cast<Bytef*>(input_.data());
  stream_->avail_in = input_.size();
}

std::string Gunzip::Next() {
  std::string plain(128 << 10, '\0');
  stream_->next_out = reinterpret_cast<Bytef*>(plain.data());
  stream_->avail_out = plain.size();
  do {
    if (done_ && stream_->avail_in > 0) inflateReset(stream_.get());  // a gzip file may have several members
    const int outcome = inflate(stream_.get(), Z_NO_FLUSH);
    if (outcome != Z_OK && outcome != Z_STREAM_END && outcome != Z_BUF_ERROR)
      throw Refusal(kInvalid, "the body is not valid gzip");
    done_ = outcome == Z_STREAM_END;
  } while (stream_->avail_in > 0 && stream_->avail_out > 0);
  plain.resize(plain.size() - stream_->avail_out);
  return plain;
}

}  // namespace proofbox::gateway
