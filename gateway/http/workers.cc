#include "gateway/http/workers.h"

#include <sys/resource.h>
#include <unistd.h>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace proofbox::gateway {

struct Workers::Pool : boost::asio::thread_pool {
  using thread_pool::thread_pool;
};

Workers::Workers(io::Loop& loop, std::size_t threads, std::size_t threads_of_party, Priority priority)
    : loop_(loop), priority_(priority), slots_(loop, threads_of_party), pool_(std::make_unique<Pool>(threads)) {}

Workers::~Workers() = default;

io::Task<> Workers::RunAndWait(std::string party, io::Callback work) {
  io::QuotaShare slot = co_await slots_.Take(std::move(party));
  const io::Future<std::exception_ptr> done;
  boost::asio::post(pool_->get_executor(),
                    [this, slot = std::move(slot), work = std::move(work), finish = done.Setter()] {
                      constexpr int kLowest = 19;
                      if (priority_ == Priority::kBelowLoop) setpriority(PRIO_PROCESS, gettid(), kLowest);
                      std::exception_ptr thrown;
                      try {
                        work();
                      } catch (const std::exception&) {
                        thrown = std::current_exception();
                      }
                      loop_.Post([finish, thrown] { finish(thrown); });
                    });
  if (const std::exception_ptr thrown = co_await done) std::rethrow_exception(thrown);
}

}  // namespace proofbox::gateway
