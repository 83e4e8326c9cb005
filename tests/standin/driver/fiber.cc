#include "driver/fiber.h"

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>

#include "driver/device.h"

#ifndef __x86_64__
#error "switch_fiber is written for x86-64"
#endif

asm(R"(
  .pushsection .text
  .globl switch_fiber
  .hidden switch_fiber
  .type switch_fiber, @function
switch_fiber:
  .irp saved, rbp, rbx, r12, r13, r14, r15
  push %\saved
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp saved, r15, r14, r13, r12, rbx, rbp
  pop %\saved
  .endr
  ret
  .popsection
)");

namespace standin {
namespace {

constexpr size_t kStackSize = 256 << 10;
constexpr int kSavedRegisters = 6;

void** map_stack(unsigned number) {
  void* bottom = mmap(nullptr, kStackSize, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (bottom == MAP_FAILED || mprotect(bottom, kPageSize, PROT_NONE) != 0) {
    std::perror("stand-in driver: mapping a stack");
    std::abort();
  }
  // Staggered, or the tops of all stacks would compete for the same cache sets.
  size_t stagger = number * 320 % kPageSize;
  return reinterpret_cast<void**>(static_cast<char*>(bottom) + kStackSize - stagger);
}

}  // namespace

Fiber make_fiber(unsigned stack, void (*entry)()) {
  static void** tops[kMaxBlockThreads];
  if (!tops[stack]) tops[stack] = map_stack(stack);
  void** top = tops[stack];
  *--top = nullptr;  // Where a call would have left its return address.
  *--top = reinterpret_cast<void*>(entry);
  return top - kSavedRegisters;
}

}  // namespace standin
