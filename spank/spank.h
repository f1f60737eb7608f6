// Slurm's spank.h, made fit for C++.
#pragma once

// Slurm's header declares the hooks outside its own extern "C" block.
#pragma GCC visibility push(default)
extern "C" {
#include <slurm/spank.h>

// Without these, the constants of SPANK_PLUGIN would be private to one file in C++.
extern const char plugin_name[];
extern const char plugin_type[];
extern const unsigned int plugin_version;
extern const unsigned int spank_plugin_version;
}
#pragma GCC visibility pop
