// The paths inside ArchiveDir. docs/archive.md shows the layout.
#pragma once

#include <sys/stat.h>

#include <vector>

#include "common/config/config.h"

namespace stepmortem::archived {

// A spool file's mode says how much of it is archived, since chmod works on a full disk too.
constexpr mode_t kSettled = S_IXUSR;  // The archive has what it needs of this file.
constexpr mode_t kCopied = S_IXGRP;   // It has all of it.

// A file's name ends in this until the file is complete.
constexpr std::string_view kUnfinishedSuffix = ".part";

// Returns the path of a folder such as "jobs", in this cluster's part of the archive.
std::string folder(const Config& config, std::string_view name);

std::string job_directory(const Config& config, std::uint32_t job);
// Retention leaves this link in place of a job that it has removed.
std::string removal_mark(const Config& config, std::uint32_t job);
// This folder holds the links of alias_path(), in subfolders of a thousand.
std::string aliases_directory(const Config& config, std::uint32_t leader);

// The link for an array's task or a heterogeneous job's component, such as "42_7" or "42+1", holds
// its plain id.
std::optional<std::string> alias_path(const Config& config, std::string_view alias);

// The index has a folder for each ten minutes, in UTC, with an empty file for each job that ended
// then: "42" for a troubled one, "42.clean" for another, and "42_7" for an alias. "42.removed" says
// that the job got its removal mark then.
std::string index_directory(const Config& config);
// Returns a path below the index, such as "2026-03-02/14/10".
std::string index_slot(Duration time);
// list_index_slots() returns the slots that overlap the span, oldest first. A node's wrong clock
// may have put one far into the future, so an open span runs to kEndOfTime.
constexpr Duration kEndOfTime = std::chrono::hours(24 * 365 * 8000);
std::vector<std::string> list_index_slots(const Config& config, Duration from, Duration to);
constexpr std::string_view kCleanSuffix = ".clean";
constexpr std::string_view kRemovedSuffix = ".removed";

// This folder holds each node's report, history and learned ports, spread over 64 subfolders.
std::string nodes_directory(const Config& config);
constexpr std::string_view kReportSuffix = ".report.jsonl";
constexpr std::string_view kHistorySuffix = ".history.jsonl";
constexpr std::string_view kPortsSuffix = ".ports.json";
std::string node_file(const Config& config, const std::string& node, std::string_view suffix);

}  // namespace stepmortem::archived
