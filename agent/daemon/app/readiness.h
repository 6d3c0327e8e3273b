#pragma once

namespace tidemark {

// Ends the wait of `systemctl start`. It does nothing unless a service manager asked to be told.
void announce_readiness();

}  // namespace tidemark
