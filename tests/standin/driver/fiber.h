// Stacks to run threads on, and a switch between them that makes no system call.
#pragma once

namespace standin {

// A suspended fiber: its stack pointer, with the registers saved beneath.
using Fiber = void*;

// A fiber on stack number `stack` that starts in `entry`, which must never return.
Fiber make_fiber(unsigned stack, void (*entry)());

extern "C" __attribute__((visibility("hidden"))) void switch_fiber(Fiber* suspended, Fiber resumed);

}  // namespace standin
