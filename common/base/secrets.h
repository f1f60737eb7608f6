// Keeps credentials out of the records. An exception often quotes a whole command line or URL.
#pragma once

#include <string>
#include <string_view>

namespace stepmortem {

// True for names such as AWS_SECRET_ACCESS_KEY, apiKey and --password.
bool sounds_secret(std::string_view name);

// Puts *** in place of a URL's user and password, a bearer token, the value of a name that sounds
// secret, and a token with a well-known prefix. When in doubt it masks too much, so match log rules
// against a text before you mask it.
std::string mask_secrets(std::string_view text);

}  // namespace stepmortem
