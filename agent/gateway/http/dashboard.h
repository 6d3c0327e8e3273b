// What a browser needs besides the API: the dashboard's files, and a way to sign in.
#pragma once

#include "gateway/http/access.h"

namespace tidemark {

// Hands all other requests to `api`.
Handler with_dashboard(AccessRules rules, Handler api);

}  // namespace tidemark
