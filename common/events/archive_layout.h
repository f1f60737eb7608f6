// Where things lie in ArchiveDir. docs/archive.md has the picture.
#pragma once

#include <sys/stat.h>

#include <vector>

#include "common/config/config.h"

namespace stepmortem::archived {

// A spool file's mode says how far it has got, which works on a full disk too.
constexpr mode_t kSettled = S_IXUSR;  // The archive has what it needs of this file.
constexpr mode_t kCopied = S_IXGRP;   // It has all of it.

// A file has this at the end of its name until it is whole.
constexpr std::string_view kUnfinishedSuffix = ".part";

// A folder such as "jobs", in this cluster's part of the archive.
std::string folder(const Config& config, std::string_view name);

std::string job_directory(const Config& config, std::uint32_t job);
// Where the job was, once retention has removed it.
std::string removal_mark(const Config& config, std::uint32_t job);
// Holds the links below, in folders of a thousand.
std::string parts_directory(const Config& config, std::uint32_t leader);

// A link to the id of an array's task or of a heterogeneous job's part, such as "42_7" or "42+1".
std::optional<std::string> alias_path(const Config& config, std::string_view alias);

// The index has a folder for each ten minutes, in UTC, with an empty file for each job that ended
// then: "42" for a troubled one, "42.clean" for another, and "42_7" for an alias. "42.removed" says
// that the job got its removal mark then.
std::string index_directory(const Config& config);
// "2026-03-02/14/10", below the index.
std::string index_slot(Duration time);
// Those that overlap the span, oldest first. A node's clock may have put one far into the future.
constexpr Duration kEndOfTime = std::chrono::hours(24 * 365 * 8000);
std::vector<std::string> list_index_slots(const Config& config, Duration from, Duration to);
constexpr std::string_view kCleanSuffix = ".clean";
constexpr std::string_view kRemovedSuffix = ".removed";

// Holds the two files of each node, in 64 folders.
std::string nodes_directory(const Config& config);
constexpr std::string_view kReportSuffix = ".report.jsonl";
constexpr std::string_view kHistorySuffix = ".history.jsonl";
std::string node_file(const Config& config, const std::string& node, std::string_view suffix);

}  // namespace stepmortem::archived
