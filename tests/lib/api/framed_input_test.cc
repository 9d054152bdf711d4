#include "lib/api/framed_input.h"

#include <gtest/gtest.h>
#include <poll.h>
#include <unistd.h>

#include <thread>

#include "lib/base/crypto.h"
#include "lib/base/system.h"

namespace proofbox {
namespace {

TEST(FramedInput, TheInputArrivesWholeAndEndsWhileItsStreamStaysOpen) {
  for (const std::string& input : {std::string(), std::string(4, '\0'), RandomHex(300'000)}) {
    Pipe framed = OpenPipe().value();
    const Descriptor source = UnnamedFile(input).value(), received = UnnamedFile("").value();
    const std::jthread sender(
        [&source, end = std::move(framed.write_end)] { SendFramedInput(source.get(), end.get()); });
    ReceiveFramedInput(framed.read_end.get(), received.get());
    lseek(received.get(), 0, SEEK_SET);
    EXPECT_TRUE(ReadToEnd(received).value() == input);
    pollfd stream{framed.read_end.get(), POLLIN, 0};
    EXPECT_EQ(poll(&stream, 1, 20), 0);
    framed.read_end = Descriptor();
  }
}

}  // namespace
}  // namespace proofbox
