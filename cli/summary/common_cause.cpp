#include "cli/summary/common_cause.h"

#include <algorithm>

#include "cli/summary/text_shape.h"
#include "common/base/hostlist.h"
#include "common/base/text.h"

namespace stepmortem {

std::string cause_key(const Verdict& verdict) {
  // An error's message often has a number that differs by task, as in "in_7.dat". A number before
  // the message, such as an exit status, does tell causes apart.
  const std::string_view gist = verdict.gist;
  const auto message = std::min(gist.find(':'), gist.size());
  return format("{} {} {} {}{}", name_of(verdict.blame), verdict.kind,
                compress_hostlist(verdict.nodes), gist.substr(0, message),
                shape_of(gist.substr(message)));
}

void CommonCause::add(const Verdict& verdict) {
  // A gist that is only the name of a kind says too little to stand for the summary.
  const auto& gist =
      verdict.gist.empty() || verdict.gist == verdict.kind ? verdict.summary : verdict.gist;
  if (count_++ == 0) {
    summary_ = verdict.summary;
    gist_ = gist;
  }
  summaries_differ_ |= verdict.summary != summary_;
  gists_differ_ |= gist != gist_;
}

std::string CommonCause::sentence() const {
  if (!summaries_differ_) return summary_;
  return gists_differ_ ? "e.g. " + gist_ : gist_;
}

}  // namespace stepmortem
