#include "cli/commands/serve/admission.h"

#include "cli/commands/serve/answer_query.h"
#include "common/base/ranges.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr int kMostQueriesAtWork = 8;
constexpr int kMostQueriesOfAUser = 3;
// A user may send this many queries in a row, and after that one in each period.
constexpr int kQueriesInABurst = 60;
constexpr Duration kQueryPeriod = 500ms;
constexpr Duration kRestAfterHang = 10s;

}  // namespace

Admission::Admission(std::string_view subordinate_uids) {
  for (auto line : split(subordinate_uids, '\n')) {
    take_field(line, ':');
    const auto first = parse_integer<uid_t>(take_field(line, ':'));
    const auto size = parse_integer<uid_t>(trim(line));
    if (first && size) range_sizes_[*first] = *size;
  }
}

Admission::Account& Admission::account_of(uid_t user) {
  const auto range = std::make_reverse_iterator(range_sizes_.upper_bound(user));
  const bool is_subordinate = range != range_sizes_.rend() && user - range->first < range->second;
  return accounts_[is_subordinate ? range->first : user];
}

Result<void> Admission::admit(uid_t user, Duration now) {
  if (now < hung_until_) return Error{kArchiveHangs};
  Account& account = account_of(user);
  const Duration paid_until = std::max(account.paid_until, now) + kQueryPeriod;
  if (account.at_work == kMostQueriesOfAUser || paid_until > now + kQueriesInABurst * kQueryPeriod)
    return Error{"you have sent too many queries; try again in a moment"};
  if (at_work_ == kMostQueriesAtWork)
    return Error{"too many users are asking; try again in a moment"};
  account = {account.at_work + 1, paid_until};
  ++at_work_;
  erase_if(accounts_, [&](const auto& entry) {
    return entry.second.at_work == 0 && entry.second.paid_until < now;
  });
  return {};
}

void Admission::release(uid_t user) {
  --account_of(user).at_work;
  --at_work_;
}

void Admission::note_hung_archive(Duration now) {
  hung_until_ = now + kRestAfterHang;
}

}  // namespace stepmortem
