// Which registers perf samples, and where DWARF expects them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace stepmortem::sampled {

#if defined(__x86_64__)
// AX BX CX DX SI DI BP SP IP R8 to R15.
constexpr std::uint64_t kMask = 0xff01ff;
constexpr std::size_t kCount = 17;
constexpr std::size_t kStackPointer = 7;
constexpr std::size_t kProgramCounter = 8;
constexpr std::size_t kInDwarfOrder[] = {0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8};
constexpr std::size_t kFramePointer = 6;
// These hold the arguments of a system call: DI SI DX R10 R8 R9.
constexpr std::size_t kArguments[] = {5, 4, 3, 11, 9, 10};
// A function keeps these for its caller: BX BP R12 to R15, by DWARF's numbers.
constexpr unsigned kCalleeSaved[] = {3, 6, 12, 13, 14, 15};
// A call leaves its return address on the stack.
constexpr bool kHasLinkRegister = false;
constexpr std::size_t kLinkRegister = 0;
#elif defined(__aarch64__)
// X0 to X30, SP, PC.
constexpr std::uint64_t kMask = (std::uint64_t{1} << 33) - 1;
constexpr std::size_t kCount = 33;
constexpr std::size_t kStackPointer = 31;
constexpr std::size_t kProgramCounter = 32;
constexpr std::size_t kInDwarfOrder[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                         11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                         22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
constexpr std::size_t kFramePointer = 29;
constexpr std::size_t kArguments[] = {0, 1, 2, 3, 4, 5};
constexpr unsigned kCalleeSaved[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28};
constexpr bool kHasLinkRegister = true;
constexpr std::size_t kLinkRegister = 30;
#else
// Crashes are counted, and have no stack.
constexpr std::uint64_t kMask = 0;
constexpr std::size_t kCount = 1;
constexpr std::size_t kStackPointer = 0;
constexpr std::size_t kProgramCounter = 0;
constexpr std::size_t kInDwarfOrder[] = {0};
constexpr std::size_t kFramePointer = 0;
constexpr std::size_t kArguments[] = {0};
constexpr unsigned kCalleeSaved[] = {0};
constexpr bool kHasLinkRegister = false;
constexpr std::size_t kLinkRegister = 0;
#endif

using Registers = std::array<std::uint64_t, kCount>;

}  // namespace stepmortem::sampled
