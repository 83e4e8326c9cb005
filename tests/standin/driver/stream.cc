#include "driver/stream.h"

#include <algorithm>
#include <cstdio>
#include <utility>

namespace standin {
namespace {

void run_next(Stream& stream) {
  const Work& work = stream.pending.front();
  Context& context = stream.context;
  if (context.sticky_error == CUDA_SUCCESS) {
    if (Fault fault = work.action(work)) {
      context.sticky_error = fault.code;
      std::fprintf(stderr, "stand-in device %d: %s: %s\n", context.device, work.name, fault.reason);
    }
  }
  stream.last_finished = work.ticket;
  stream.pending.pop_front();
}

bool is_finished(const std::pair<Stream* const, Ticket>& entry) {
  return entry.first->last_finished >= entry.second;
}

}  // namespace

void Frontier::add(const Work& work) { last_[work.stream] = work.ticket; }

void Frontier::add(const Frontier& other) {
  for (auto [stream, ticket] : other.last_) last_[stream] = std::max(last_[stream], ticket);
  std::erase_if(last_, is_finished);
}

bool Frontier::includes(const Work& unfinished) const {
  auto found = last_.find(unfinished.stream);
  return found != last_.end() && found->second >= unfinished.ticket;
}

bool Frontier::finished() const { return std::ranges::all_of(last_, is_finished); }

// Newest first, so that a consumer that forgot to wait overtakes its producer.
void Frontier::finish() const {
  while (!finished()) {
    const Work* newest = nullptr;
    for (const auto& entry : last_) {
      if (is_finished(entry)) continue;
      const Work& next = entry.first->pending.front();
      if (next.after.finished() && (!newest || next.ticket > newest->ticket)) newest = &next;
    }
    run_next(*newest->stream);
  }
}

const Frontier& Stream::tail() {
  if (this == &context.legacy_stream) {
    submitted.add(context.blocking_work);
  } else if (blocking) {
    submitted.add(context.legacy_stream.submitted);
  }
  return submitted;
}

void Stream::wait_for(const Frontier& work) {
  tail();
  submitted.add(work);
  publish();
}

void Stream::submit(const char* name, Action action) {
  static Ticket last_ticket = 0;
  pending.push_back({this, ++last_ticket, tail(), name, std::move(action)});
  submitted.add(pending.back());
  polls = 0;
  publish();
}

void Stream::publish() {
  context.all_work.add(submitted);
  if (blocking) context.blocking_work.add(submitted);
}

}  // namespace standin
