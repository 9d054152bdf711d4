#include "lib/io/splice.h"

namespace proofbox::io {
namespace {

struct Direction {
  StreamPtr from, to;
  Callback ended;
};

void Copy(const std::shared_ptr<const Direction>& way) {
  way->from->ReadSome([way](const Result<std::string_view>& data) {
    if (!data) {
      way->from->Close();
      way->to->Close();
      return way->ended();
    }
    if (data->empty()) {
      return way->to->WhenSent([way] {
        way->to->ShutdownSend();
        way->ended();
      });
    }
    way->to->Write(*data);
    way->to->WhenSent([way] {
      if (way->to->closed()) way->from->Close();
      Copy(way);
    });
  });
}

}  // namespace

void Splice(const StreamPtr& a, const StreamPtr& b, Callback done) {
  const Callback ended = [open = std::make_shared<int>(2), done = std::move(done)] {
    if (--*open == 0) done();
  };
  Copy(std::make_shared<Direction>(Direction{a, b, ended}));
  Copy(std::make_shared<Direction>(Direction{b, a, ended}));
}

}  // namespace proofbox::io
