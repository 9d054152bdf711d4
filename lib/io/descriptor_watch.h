#pragma once

#include "lib/base/system.h"
#include "lib/io/loop.h"

namespace proofbox::io {

// Owns a pipe, a terminal or the like, makes it non-blocking, and says when it is ready. No callback runs after its
// end.
class DescriptorWatch {
 public:
  DescriptorWatch(Loop& loop, Descriptor descriptor);

  int get() const;
  void WhenReadable(Callback callback);
  void WhenWritable(Callback callback);

 private:
  struct Watched;
  std::shared_ptr<Watched> watched_;
};

}  // namespace proofbox::io
