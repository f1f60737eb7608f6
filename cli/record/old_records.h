// Reads what earlier releases stored, where that differs from today's events. Every release must
// open such records, so this file only grows, and no other file of the command knows of them.
// tests/fixtures has a spool of each released format.
#pragma once

#include "cli/record/node_step.h"

namespace stepmortem {

// Call it once for each NodeStep, when all its events have been collected.
void upgrade_old_record(NodeStep& node_step);

}  // namespace stepmortem
