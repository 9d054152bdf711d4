#pragma once

#include <deque>
#include <map>
#include <string>

#include "lib/io/quota.h"
#include "lib/io/task.h"

// Queues in which a party waits only behind itself. Each must last as long as the loop runs.
namespace proofbox::gateway {

// Gives each party one step in each round of the loop, however many calls it has ready.
class Turns {
 public:
  explicit Turns(io::Loop& loop) : loop_(loop) {}

  void Wait(const std::string& party, io::Callback step);

 private:
  using Waiting = std::map<std::string, std::deque<io::Callback>>;
  void RunNext(Waiting::iterator party);

  io::Loop& loop_;
  Waiting waiting_;
};

// Lets each party do only so many things at once.
class Slots {
 public:
  Slots(io::Loop& loop, std::size_t each) : loop_(loop), each_(each) {}

  // The slot is the party's until the share is dropped, which any thread may do.
  io::Task<io::QuotaShare> Take(std::string party);

 private:
  struct Party {
    std::size_t taken = 0;
    std::deque<std::function<void(io::QuotaShare)>> waiting;
  };
  using Parties = std::map<std::string, Party>;
  io::QuotaShare NewShare(Parties::iterator party);
  void PassOn(Parties::iterator party);

  io::Loop& loop_;
  const std::size_t each_;
  Parties parties_;
};

}  // namespace proofbox::gateway
