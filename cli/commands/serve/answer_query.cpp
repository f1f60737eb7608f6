#include "cli/commands/serve/answer_query.h"

#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands/serve/query.h"
#include "cli/sources/archive_reader.h"
#include "common/base/child.h"
#include "common/base/user_rights.h"
#include "common/events/archive_cluster.h"
#include "common/events/spool.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kTimeToSendQuery{1};

struct OwnPart {
  std::string folder;
  Duration claimed_at{};

  template <typename Key>
  void keys(Key& key) {
    key("folder", folder);
    key("claimed_us", claimed_at);
  }
};

// ArchiveDir itself belongs to the admin, and may be closed to all but root. The folders that the
// recorder has made in it are open to the group, so root opens them before it gives up its rights.
// The descriptors stay open for the reader's children.
Result<void> open_archive_folders(Config& config) {
  // The first access is in a child, since the archive may hang. It also makes autofs mount it.
  const auto find_own_part = [&]() -> Result<OwnPart> {
    static_cast<void>(list_directory(config.archive_dir));
    const auto own = in_own_part_of_archive(config, ArchiveUse::kRead);
    if (!own) return own.error();
    return OwnPart{*own->archive_part, own->archive_claimed_at};
  };
  const auto part = run_in_child<OwnPart>(find_own_part, Deadline::after(kArchiveSilenceTimeout));
  if (!part) return part.error();
  config.archive_part = part->folder;
  config.archive_claimed_at = part->claimed_at;
  for (const char* name : {"jobs", "index", "clusters"}) {
    const int fd = open(format("{}/{}", config.archive_dir, name).c_str(), O_PATH | O_DIRECTORY);
    if (fd < 0 && errno != ENOENT) return errno_error("open", config.archive_dir);
    // If the folder is missing, fd is -1, and this path does not exist either.
    config.opened_archive_folders[name] = format("/proc/self/fd/{}", fd);
  }
  return {};
}

// Becomes ArchiveUser, or else nobody, with the group that may read the records. The user who asks
// may read no record, and root should not parse the users' text that queries and records hold.
Result<void> become_reader(Config& config) {
  if (geteuid() != 0) return {};
  const auto number = parse_integer<uid_t>(config.archive_user);
  const passwd* user = number ? getpwuid(*number) : getpwnam(config.archive_user.c_str());
  if (!user || user->pw_uid == 0) {
    auto opened = config.archive_dir.empty() ? Result<void>() : open_archive_folders(config);
    if (!opened) return opened;
    user = getpwnam("nobody");
  }
  if (!user) return Error{"there is no user nobody"};
  const uid_t uid = user->pw_uid;
  const auto group =
      config.admin_group.empty() ? Result(getegid()) : find_group(config.admin_group);
  return group ? become_user(uid, *group) : group.error();
}

Result<Query> receive_query(int client) {
  const auto deadline = Deadline::after(kTimeToSendQuery);
  std::string line;
  while (!contains(line, "\n") && line.size() < kLongestQuery) {
    pollfd readable{client, POLLIN, 0};
    char block[kLongestQuery];
    const ssize_t size =
        poll(&readable, 1, deadline.poll_timeout()) > 0 ? recv(client, block, sizeof block, 0) : 0;
    if (size <= 0) break;
    line.append(block, static_cast<std::size_t>(size));
  }
  const Json query = parse_object(line);
  if (!query.is_object()) return Error{"that is no query"};
  return read_json<Query>(query);
}

// The real error could name files, and so reveal other users' jobs.
Error for_user(const Error& error) {
  if (error.code == ETIMEDOUT) return {kArchiveHangs, ETIMEDOUT};
  return {"the records cannot be read; ask your admins to run \"stepmortem doctor\" on this node"};
}

Result<void> print_answer(const Config& config, const Query& query, uid_t asker) {
  if (query.is_list) {
    auto filter = JobFilter::parse(query.request.filter);
    if (!filter) return filter.error();
    filter->owner = asker;
    const auto done = print_jobs(config, *filter, query.request);
    return done ? done : for_user(done.error());
  }
  JobChoice choice = query.request.choice;
  choice.owner = asker;
  auto done = print_job(config, choice, query.request);
  return done || (done.error().code != EIO && done.error().code != ETIMEDOUT)
             ? done
             : for_user(done.error());
}

}  // namespace

void send_outcome(int client, const Result<void>& outcome) {
  const auto text = kEndOfOutput + encode_answer(outcome);
  send(client, text.data(), text.size(), MSG_NOSIGNAL);
}

void answer_query(Config config, int client, uid_t asker,
                  const std::function<void()>& report_hang) {
  dup2(client, STDOUT_FILENO);
  const auto became = become_reader(config);
  const auto query = became ? receive_query(client) : for_user(became.error());
  const auto done = query ? print_answer(config, *query, asker) : query.error();
  std::fflush(stdout);
  if (!done && done.error().code == ETIMEDOUT) report_hang();
  send_outcome(client, done);
  // The socket is shut down, because a child that is stuck in the archive may keep it open.
  shutdown(client, SHUT_RDWR);
}

}  // namespace stepmortem
