// Keeps credentials out of the records. An exception often quotes a whole command line or URL.
#pragma once

#include <string>
#include <string_view>

namespace stepmortem {

// Such as AWS_SECRET_ACCESS_KEY, apiKey or --password.
bool sounds_secret(std::string_view name);

// Puts *** in place of the user and password of a URL, a bearer token, the value of a name that
// sounds secret, and a token that is known by its start. In doubt it masks too much, so match a
// text first.
std::string mask_secrets(std::string_view text);

}  // namespace stepmortem
