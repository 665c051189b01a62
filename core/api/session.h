#pragma once

#include <map>
#include <memory>
#include <typeindex>

#include "core/base/host_files.h"
#include "core/base/work.h"
#include "core/dump/dump.h"

namespace dumplens::api {

// One dump or live job, with whatever the methods remember about it between requests.
class Session {
 public:
  // Null `files` make a session whose dump comes from SetDump: a live job.
  explicit Session(std::shared_ptr<const HostFiles> files) : files_(std::move(files)) {}

  // Opens the files unless that is done. The engine calls it before every method that needs a dump.
  Status EnsureOpen(Work& work);

  bool is_open() const { return dump_ != nullptr; }
  Dump& dump() { return *dump_; }
  const std::shared_ptr<const HostFiles>& files() const { return files_; }

  // What went wrong so far, for the `warnings` of a reply.
  std::vector<Warning> Warnings() const;

  // Puts another dump in place, as when a live job has run a step. Derived state is dropped, and
  // requests under way start again.
  void SetDump(std::unique_ptr<Dump> dump);
  // Likewise for a folder that has grown; facts of unchanged files carry over.
  Status Reopen(std::shared_ptr<const HostFiles> files, Work& work);
  // Counts those replacements.
  uint64_t generation() const { return generation_; }

  // Forgets what the user set up. Requests under way start again.
  void ForgetState();

  // What the user set up, such as watchpoints. One per type, made on first use.
  template <class T>
  T& State() {
    return Slot<T>(state_);
  }
  // What was computed from the dump, such as a scope tree or a diagnosis.
  template <class T>
  T& Derived() {
    return Slot<T>(derived_);
  }

 private:
  using Slots = std::map<std::type_index, std::shared_ptr<void>>;

  template <class T>
  static T& Slot(Slots& slots) {
    std::shared_ptr<void>& slot = slots[typeid(T)];
    if (!slot) slot = std::make_shared<T>();
    return *static_cast<T*>(slot.get());
  }

  std::shared_ptr<const HostFiles> files_;
  std::unique_ptr<Dump> dump_;
  std::vector<Warning> index_warnings_;
  uint64_t generation_ = 0;
  Slots state_, derived_;
};

}  // namespace dumplens::api
