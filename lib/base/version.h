#pragma once

namespace proofbox {

const char* Version();

}  // namespace proofbox
