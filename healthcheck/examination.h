// What every kind of run does: observe, judge, and pass on what was learned.
#pragma once

#include "common/base/files.h"
#include "healthcheck/judge.h"
#include "healthcheck/memory/memory_files.h"
#include "healthcheck/report/journal.h"

namespace stepmortem {

// Serialises the runs of one node. The error's code is EWOULDBLOCK if another holds it throughout.
Result<UniqueFd> take_run_lock(const Config& config, Deadline deadline);

class Examination {
 public:
  enum class Purpose { kToAct, kToReport };
  Examination(const Config& config, Purpose purpose)
      : config_(config),
        purpose_(purpose),
        files_(config),
        memory_(files_.load()),
        journal_(config) {}

  // May be repeated. Counters and logs are always compared with those of the run before.
  void look();

  // The rest needs the run lock.
  void log_findings() { journal_.record_findings(judgement_, memory_); }
  // Returns whether it could.
  bool save_memory();
  // Stores the readings, the snapshot and the metrics, and trims the spool if no recorder does.
  void conclude(Deadline deadline);

  const Observation& seen() const { return seen_; }
  const Judgement& judgement() const { return judgement_; }
  Memory& memory() { return memory_; }
  Journal& journal() { return journal_; }
  // Drops the flaps seen so far, those of this observation included.
  void forgive_flaps() { forgive_flaps_ = true; }

 private:
  void remember_logs();
  void publish();
  void note(const Result<void>& result);

  const Config& config_;
  Purpose purpose_;
  MemoryFiles files_;
  Memory memory_;
  Journal journal_;
  Observation seen_;
  Judgement judgement_;
  bool forgive_flaps_ = false;
};

}  // namespace stepmortem
