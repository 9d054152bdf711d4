#include "gateway/cluster/workers.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "gateway/http/refusal.h"
#include "lib/base/log.h"

namespace proofbox::gateway {

struct Workers::Pool : boost::asio::thread_pool {
  using thread_pool::thread_pool;
};

Workers::Workers(io::Loop& loop, std::size_t threads, std::size_t most_waiting)
    : loop_(loop), most_waiting_(most_waiting), pool_(std::make_unique<Pool>(threads)) {}

Workers::~Workers() = default;

void Workers::Post(io::Callback work, io::Callback then_on_loop) {
  if (waiting_ >= most_waiting_) throw Refusal(kTryLater, "the gateway has too much work waiting");
  ++waiting_;
  boost::asio::post(pool_->get_executor(), [this, work = std::move(work), then = std::move(then_on_loop)] {
    try {
      work();
    } catch (const std::exception& error) {  // its task then finds no result, and fails alone
      log::Error("a worker has failed", {{"error", error.what()}});
    }
    loop_.Post([this, then] {
      --waiting_;
      then();
    });
  });
}

}  // namespace proofbox::gateway
