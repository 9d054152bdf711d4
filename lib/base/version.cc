#include "lib/base/version.h"

namespace proofbox {

const char* Version() { return PROOFBOX_VERSION; }

}  // namespace proofbox
