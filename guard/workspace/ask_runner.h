#pragma once

#include "lib/wire/runner_channel.h"

namespace proofbox::guard {

// The channel is null if there was no connection. It closes unless it is kept.
using RunnerAnswer = std::function<void(const Result<wire::runner::Message>&, const wire::runner::ChannelPtr&)>;

// One request to the pod's runner, which is part of the workload and so gets little time.
void AskRunner(io::Loop& loop, const wire::runner::Message& request, const RunnerAnswer& done);

}  // namespace proofbox::guard
