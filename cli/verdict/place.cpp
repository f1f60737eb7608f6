#include "cli/verdict/place.h"

#include <csignal>

#include "cli/findings/job_findings.h"

namespace stepmortem {
namespace {

// This maps ranks to nodes. Two steps may have placed a rank differently, and its node is then not
// known.
class RankMap {
 public:
  explicit RankMap(const std::set<long>& wanted) : wanted_(wanted) {}

  void add(long rank, const std::string& node) {
    if (wanted_.count(rank) > 0) nodes_[rank].insert(node);
  }
  void add(const std::string& ranks, const std::string& node) {
    for (const long rank : ranks_in(ranks)) add(rank, node);
  }
  std::set<std::string> nodes() const {
    std::set<std::string> all;
    for (const auto& [rank, nodes] : nodes_) {
      if (nodes.size() > 1) return {};
      all.insert(*nodes.begin());
    }
    return nodes_.size() == wanted_.size() ? all : std::set<std::string>();
  }

 private:
  const std::set<long>& wanted_;
  std::map<long, std::set<std::string>> nodes_;
};

// A message may give a host's domain too.
std::set<std::string> find_job_nodes_among(const std::string& hosts, const PlaceContext& context) {
  std::set<std::string> nodes;
  for (const auto& host : expand_hostlist(hosts)) {
    const auto node = host.substr(0, host.find('.'));
    if (context.job.nodes.count(node) > 0) nodes.insert(node);
  }
  return nodes;
}

std::set<std::string> find_nodes_of(const std::set<long>& ranks, const PlaceContext& context) {
  const auto* report = context.output.report_of_rank;
  if (report && report->count == 1 && ranks == std::set<long>{*report->facts.rank}) {
    auto nodes = find_job_nodes_among(report->facts.hosts, context);
    if (!nodes.empty()) return nodes;
  }
  RankMap map(ranks);
  const bool is_scripts = context.effect().is_in_batch_step();
  for (const Step* step : context.run.steps) {
    // mpirun in a batch script starts ranks itself, and through a step of its daemons.
    const bool has_daemons =
        is_scripts && step == context.run.last_of_srun && runs_a_launcher(*step);
    const bool is_mpirun = step->name == kBatchStep && context.output.has_launcher;
    if (context.effect().steps.count(step->name) == 0 && !has_daemons && !is_mpirun) continue;
    for (const auto& node_step : step->node_steps) {
      if (context.output.has_launcher || is_scripts) {
        map.add(node_step.ranks->ranks, node_step.node);
      } else {
        for (const auto& [rank, task] : node_step.tasks) map.add(rank, node_step.node);
      }
    }
  }
  if (context.output.has_launcher || is_scripts) {
    for (const auto& [node, its_ranks] : context.job.ranks_on_clean_nodes) map.add(its_ranks, node);
  }
  return map.nodes();
}

bool has_one_node(const PlaceContext& context) {
  return context.job.nodes.size() == 1 &&
         !context.run.steps.front()->node_steps.front().job_spans_nodes();
}

RankPlace place_of_nodes(std::set<std::string> nodes) {
  return {PlaceForm::kKnown, {}, std::move(nodes)};
}

RankPlace place_of_ranks(std::set<long> ranks, const PlaceContext& context) {
  auto nodes = find_nodes_of(ranks, context);
  if (nodes.empty() && has_one_node(context)) nodes = context.job.nodes;
  return {PlaceForm::kKnown, std::move(ranks), std::move(nodes)};
}

// Whoever prints these aborts, and the recorder sees who did. The launcher may have heard of
// another rank first.
bool was_printed_by_crashed_rank(const JobFinding& error, const JobFinding& effect) {
  const bool aborts = error.kind == kind::kAssert || error.facts.aborts;
  return aborts && effect.kind == kind::kTaskCrashed && effect.facts.signal == SIGABRT &&
         !effect.facts.ranks.empty();
}

// Whoever failed first has likely printed an error that bears no label.
RankPlace guess_place(const JobFinding& error, const PlaceContext& context) {
  const JobFinding& effect = context.effect();
  const auto* report =
      was_printed_by_crashed_rank(error, effect) ? nullptr : context.output.report_of_rank;
  if (report) return place_of_ranks({*report->facts.rank}, context);
  if (context.output.has_launcher || effect.kind == kind::kJobEnded) return {};
  if (effect.is_in_batch_step()) return {PlaceForm::kBatchScript, {}, effect.nodes};
  if (effect.facts.ranks.empty()) return {};
  RankPlace place = place_of_ranks(ranks_in(effect.facts.ranks), context);
  // More ranks failed in the same moment than printed the error, and nothing shows which did.
  if (place.ranks.size() > error.count)
    place.form = error.count == 1 ? PlaceForm::kOneOf : PlaceForm::kSomeOf;
  return place;
}

// Returns every node on which the job may have failed first, or none if that may be anywhere.
std::set<std::string> find_nodes_that_failed_first(const PlaceContext& context) {
  if (has_one_node(context)) return context.job.nodes;
  // A peer can give up before the rank with the fault has ended.
  if (!context.output.victims.empty()) return {};
  std::set<std::string> nodes;
  if (!context.output.reported_ranks.empty()) {
    nodes = find_nodes_of(context.output.reported_ranks, context);
    if (nodes.empty()) return {};
  }
  for (const auto* failure : context.order.earliest) {
    // A launcher or a script exits on its own node, wherever its ranks failed.
    const bool only_passes_it_on =
        failure->kind != kind::kTaskCrashed &&
        (context.output.has_launcher || (context.run.last_of_srun && failure->is_in_batch_step()));
    if (!only_passes_it_on) nodes.insert(failure->nodes.begin(), failure->nodes.end());
  }
  return nodes;
}

// A guess is not enough to blame a node: peers that lose a rank may fail just as it did.
RankPlace find_faulty_node(const JobFinding& error, const PlaceContext& context) {
  auto nodes = find_job_nodes_among(error.facts.hosts, context);
  if (!nodes.empty()) return place_of_nodes(std::move(nodes));
  nodes = find_nodes_that_failed_first(context);
  if (nodes.size() != 1) return {PlaceForm::kUnnamedNode};
  RankPlace guess = guess_place(error, context);
  const bool is_sure = guess.form != PlaceForm::kOneOf && guess.form != PlaceForm::kSomeOf;
  return is_sure && guess.nodes == nodes ? guess : place_of_nodes(std::move(nodes));
}

}  // namespace

RankPlace find_place(const JobFinding& error, const PlaceContext& context) {
  if (!error.is_from_output()) return place_of_nodes(error.nodes);
  if (auto labelled = labelled_ranks(error, context.output); !labelled.empty())
    return place_of_ranks(std::move(labelled), context);
  if (error.facts.rank) return place_of_ranks({*error.facts.rank}, context);
  return error.blame == Blame::kNode ? find_faulty_node(error, context)
                                     : guess_place(error, context);
}

std::shared_ptr<const JobFinding> find_reported_rank(const PlaceContext& context) {
  const JobFinding* report = context.output.report_of_rank;
  const JobFinding& effect = context.effect();
  const bool is_launchers_exit =
      effect.kind == kind::kTaskFailed || effect.kind == kind::kTaskKilled;
  if (!report || report->kind != kind::kRankDied || !is_launchers_exit) return nullptr;
  return std::make_shared<JobFinding>(
      judge_reported_rank(effect, *report, place_of_ranks({*report->facts.rank}, context).nodes));
}

}  // namespace stepmortem
