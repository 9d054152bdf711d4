#include "supervisor/proxy/tunnel.h"

#include "lib/io/splice.h"
#include "supervisor/proxy/first_bytes.h"

namespace proofbox::supervisor {

void Tunnel::OnOrigin() {
  answered_ = true;
  client_->Write(kEstablished);
  const io::Callback ended = io::AfterBoth(WhileOpen([this] { End(false); }));
  io::Copy(origin_.stream, client_, ended);  // in some protocols the server speaks first
  AwaitFirstBytes(client_, record_.asked.url.target.host, WhileOpen([this, ended](const OrRefusal<bool>& opening) {
                    opening ? io::Copy(client_, origin_.stream, ended) : Stop(opening.error());
                  }));
}

}  // namespace proofbox::supervisor
