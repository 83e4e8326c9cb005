// Lets an embedding interpreter run its other threads while opweave does something long.
#pragma once

namespace opweave {

class BlockingScope {
 public:
  struct Hooks {
    void* (*enter)() = nullptr;
    void (*leave)(void* token) = nullptr;  // Called only if `enter` gave a token.
  };

  static void install(Hooks hooks) { hooks_ = hooks; }

  explicit BlockingScope(bool is_long = true)
      : token_(is_long && hooks_.enter ? hooks_.enter() : nullptr) {}
  BlockingScope(const BlockingScope&) = delete;
  BlockingScope& operator=(const BlockingScope&) = delete;
  ~BlockingScope() {
    if (token_) hooks_.leave(token_);
  }

 private:
  static Hooks hooks_;
  void* token_;
};

inline BlockingScope::Hooks BlockingScope::hooks_;

}  // namespace opweave
