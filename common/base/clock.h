// The two clocks that every event has, and deadlines.
#pragma once

#include <chrono>
#include <ctime>
#include <string>

namespace stepmortem {

// A span of time, or a reading of either clock below.
using Duration = std::chrono::microseconds;

Duration to_duration(const timespec& time);

// Both clocks are async-signal-safe. Timers use uptime, because nobody can set it.
Duration uptime();
Duration wall_time();

class Deadline {
 public:
  static Deadline after(Duration span) { return Deadline(uptime() + span); }

  Duration remaining() const;
  bool passed() const { return remaining() == Duration::zero(); }
  // Returns milliseconds for poll(), rounded up so that a wait does not end just before the
  // deadline.
  int poll_timeout() const;
  // Returns this deadline, or `span` from now if that is sooner.
  Deadline within(Duration span) const;

 private:
  explicit Deadline(Duration end) : end_(end) {}
  Duration end_;
};

// This is async-signal-safe.
void sleep_for(Duration span);

// Returns a local time as Slurm prints it: "2026-03-02T14:02:10".
std::string format_time(Duration wall);
// Returns a text such as "0.3 s", "20 s", "10 min" or "2.5 h".
std::string format_duration(Duration span);

}  // namespace stepmortem
