#include "lib/io/send_queues.h"

#include <fstream>
#include <sstream>
#include <string>

namespace proofbox::io {

bool HasUndeliveredData(std::uint16_t local_port) {
  constexpr int kHex = 16;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream lines(table);
    std::string line;
    std::getline(lines, line);  // the headings
    while (std::getline(lines, line)) {
      std::string number, local, remote, state, queues;
      std::istringstream(line) >> number >> local >> remote >> state >> queues;
      // A FIN counts as one byte, and a peer that has gone never takes it.
      if (std::stoul(local.substr(local.find(':') + 1), nullptr, kHex) == local_port &&
          std::stoul(queues, nullptr, kHex) > 1)
        return true;
    }
  }
  return false;
}

}  // namespace proofbox::io
