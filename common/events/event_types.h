#pragma once

#include <cstddef>
#include <string_view>

// docs/events.md describes each type.
namespace stepmortem::event {

constexpr int kFormat = 1;
constexpr std::size_t kMaxLineSize = std::size_t{1} << 20;

constexpr std::string_view kStepStart = "step.start";
constexpr std::string_view kStepLaunch = "step.launch";
constexpr std::string_view kStepEnd = "step.end";
constexpr std::string_view kStepVanished = "step.vanished";
constexpr std::string_view kRecordCut = "record.cut";
constexpr std::string_view kTaskStart = "task.start";
constexpr std::string_view kTaskExit = "task.exit";
constexpr std::string_view kFabric = "fabric";
constexpr std::string_view kCrash = "crash";
constexpr std::string_view kCrashStack = "crash.stack";
constexpr std::string_view kCrashThreads = "crash.threads";
constexpr std::string_view kHealthChange = "health.change";
constexpr std::string_view kHealthAction = "health.action";

}  // namespace stepmortem::event
