// Gives meaning to the settings of a rule file, and says what is wrong with them.
#pragma once

#include "common/base/result.h"
#include "common/logs/catalogue/rule.h"
#include "common/logs/catalogue/rule_file.h"

namespace stepmortem {

// Makes the rule of a section. `kind`, which may be null, gives what the section leaves out.
Result<Rule> build_rule(const RuleSection& section, const RuleSection* kind, const Fields& parts);

// Checks what needs compiled patterns: their syntax, the fields that are named, and the examples.
Result<void> check_rule(const Rule& rule, const RuleSection& section, const RuleSection* kind,
                        const Fields& parts);

}  // namespace stepmortem
